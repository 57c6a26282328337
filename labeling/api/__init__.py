"""The REST API, and the tokens that open it."""
