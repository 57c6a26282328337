"""The Django project: settings, commands, and one small app a feature."""
