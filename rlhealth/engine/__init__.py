"""Rules and what runs them. Nothing here reads a log."""
