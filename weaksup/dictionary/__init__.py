"""This package uses the dictionary as a tagger of its own, and fuses it with a model."""
