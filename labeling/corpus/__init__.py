"""Queries, dictionary entries and the loads that bring them in."""
