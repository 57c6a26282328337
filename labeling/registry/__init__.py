"""Model versions, their scores, promotion and error analysis."""
