"""Model back ends. Each answers a request, or raises to retry it, fail the row or stop the run."""
