"""What every study is made from: its entry, a run's frames, and ways to show a result."""
