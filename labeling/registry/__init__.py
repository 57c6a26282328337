"""Model versions, their scores, promotion and the playground."""
