"""This app holds samples, decisions, the review queue and the review pages."""
