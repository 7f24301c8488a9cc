"""What every layer needs: errors, settings, draws, and what holds during a fetch."""
