"""The studio: Impasto in the browser, and one HTTP call for apps.

The page holds the settings, and sends all of them with each request as a `PaintRequest`. A preview
is painted in memory. A full painting is a `Job`, which needs nothing from the page once it starts.
"""
