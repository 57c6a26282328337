"""This app provides `weaksup demo`, which serves two sample projects on model-labelled data."""
