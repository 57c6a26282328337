"""This app runs the web server, workers and predictor under one supervisor, and provides backups and health checks."""
