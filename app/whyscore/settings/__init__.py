"""Every setting, and how the settings of a command make or change a run."""
