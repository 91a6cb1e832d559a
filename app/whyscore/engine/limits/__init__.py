"""When a call may leave: rate limits, concurrency, outages and the cost ceiling."""
