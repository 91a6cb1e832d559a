"""Defaults of analyses, which the command line shows without loading them."""

PRECISION = 0.02  # the margin that a pilot plans for
ALPHA = 0.057  # hidden positives among U, as Kim, Schrier and Jung estimate for their structures
