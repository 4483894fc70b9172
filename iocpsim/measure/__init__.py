"""What a run measures: metrics, percentiles, outcomes and estimates."""
