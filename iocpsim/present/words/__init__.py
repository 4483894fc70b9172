"""Everything that results say in English. Nothing is decided here."""
