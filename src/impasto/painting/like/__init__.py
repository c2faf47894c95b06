"""Painting like one picture: Gatys et al.'s optimisation, with a content weight per position."""
