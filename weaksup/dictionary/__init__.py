"""The dictionary as a tagger of its own, and fused with a model."""
