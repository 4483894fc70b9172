"""What the keys of a scenario mean."""
