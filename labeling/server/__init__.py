"""`weaksup serve`: the web server, workers and predictor under one supervisor."""
