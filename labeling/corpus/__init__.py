"""This app stores queries, dictionary entries, pattern rules and the loads that bring them in."""
