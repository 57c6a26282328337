"""Weak supervision for named-entity recognition: a plain library with no Django and no Celery."""
