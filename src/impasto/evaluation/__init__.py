"""The measures of both papers, for any folder of results."""
