"""Importance masks: where in a photo its subject is (Schekalev and Kitov, section 2.2)."""
