"""Painting frame after frame, without flicker."""
