"""This package is the Django project: its settings, its commands, and one small app for each feature."""
