"""One call, from `ask` to its stored reply."""
