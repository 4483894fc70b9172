"""Finding the setting that meets a goal."""
