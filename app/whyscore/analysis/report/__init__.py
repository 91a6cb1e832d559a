"""The report: one HTML file with every analysis of a run."""
