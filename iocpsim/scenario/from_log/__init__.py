"""Writing a first scenario from an access log."""
