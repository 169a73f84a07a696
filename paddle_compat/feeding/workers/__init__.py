"""Worker processes that run the `map` of a feeder, and pack its samples into shared memory."""
