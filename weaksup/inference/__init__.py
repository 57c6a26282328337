"""This package runs a tagger over many texts."""
