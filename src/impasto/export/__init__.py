"""Models for programs that have no Python."""
