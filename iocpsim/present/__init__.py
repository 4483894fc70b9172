"""Charts, the timeline, the replay, the report and the files that hold them."""
