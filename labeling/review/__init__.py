"""Samples, decisions, the queue and the review screens."""
