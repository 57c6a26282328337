"""`weaksup demo`: two sample projects on model-labelled data."""
