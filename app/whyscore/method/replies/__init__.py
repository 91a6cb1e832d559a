"""Reading a model's reply: its visible text, the one statement in it, or a belief."""
