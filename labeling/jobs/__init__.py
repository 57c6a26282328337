"""This app provides jobs, workers and the Jobs page. Other apps register their kinds of job here by name."""
