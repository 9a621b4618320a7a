"""The executed notebooks, the scorecard and the docs as a book that needs no network."""
