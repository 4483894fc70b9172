"""Finding what to change, by trying each change."""
