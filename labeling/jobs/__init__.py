"""Jobs, workers and their dashboard. Other apps register their kinds of job here by name."""
