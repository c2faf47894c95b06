"""Clips in and out: every frame, its time, its sound and its colours."""
