"""Stand-ins for other libraries, so that existing code changes only its imports."""
