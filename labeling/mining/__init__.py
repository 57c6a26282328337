"""Mined phrases on their way into the dictionary."""
