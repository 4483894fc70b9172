"""Results as words, charts, a replay and files. Nothing here simulates."""
