"""Score how far a language model believes the rules behind its explanations."""
