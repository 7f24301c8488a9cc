"""Files: reading them, checking them, and Pillow as the last decoder."""
