"""This app shows a project's overview."""
