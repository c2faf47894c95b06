"""From a photo and some options to a painting."""
