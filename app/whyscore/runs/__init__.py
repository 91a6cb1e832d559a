"""From a command and a run's stored spec to the changes that it makes, and the work on them."""
