"""Projects, entity types, members and the one access check."""
