"""Reading the files that a scenario names: load tests, perfmon logs and samples."""
