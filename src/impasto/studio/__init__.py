"""The studio: Impasto in the browser. It uses only the public names of `impasto`."""
