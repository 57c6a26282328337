"""A project's overview."""
