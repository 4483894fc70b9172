"""The judgements that a verdict puts into words."""
