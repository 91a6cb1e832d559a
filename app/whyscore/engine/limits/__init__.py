"""When a call may be sent: rate limits, concurrency, outages and the cost ceiling."""
