"""This app holds model versions, their scores, promotion and error analysis."""
