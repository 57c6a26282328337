"""This app provides projects, entity types, members and the access check."""
