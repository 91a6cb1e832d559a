"""Defaults of analyses, which the command line shows without loading them."""

PRECISION = 0.02  # the margin that a pilot plans for
ALPHA = 0.057  # hidden positives among U, as Kim, Schrier and Jung estimate for their structures
LARGE_LEFT_OUT = 0.25  # the share of an explanation's words from which a summary counts it
NEARLY_ALL = 0.8  # the share of one-sided scores from which a run says that it has only bounds
COLUMN_MM = 85  # the width of a figure: one column of a journal
