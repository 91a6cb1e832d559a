"""Answers to the method's open questions: one module for each, listed in `registry`."""
