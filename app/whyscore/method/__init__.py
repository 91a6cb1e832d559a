"""The method: recipes, splitting, token reading, scores and the chain. It does no I/O."""
