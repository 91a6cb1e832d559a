"""`whyscore evidence`: mapping rules to conditions, computing those, and storing the result."""
