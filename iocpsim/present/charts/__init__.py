"""Pictures, drawn with matplotlib. `plot` lists the public ones."""
