"""Everything operational behind `ask`: the worker pool, pacing, retries, budget and batches."""
