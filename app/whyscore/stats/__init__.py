"""Statistics that several studies share. Nothing here reads or writes."""
