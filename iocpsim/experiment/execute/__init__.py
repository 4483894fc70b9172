"""Many replications: workers and the cache."""
