"""This package asks a large language model to label texts, through any OpenAI-compatible endpoint."""
