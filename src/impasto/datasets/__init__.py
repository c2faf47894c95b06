"""Collections of pictures, and their labels, as people keep them on disk."""
