"""The papers' experiments with viewers, as a local web page."""
