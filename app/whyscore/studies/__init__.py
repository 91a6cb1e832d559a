"""One package for each question about a run. No study imports another."""
