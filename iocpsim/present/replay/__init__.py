"""The views of a trace, besides its timeline."""
