"""The Steward with several residents at once."""
