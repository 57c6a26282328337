"""This app makes samples, by correcting the dictionary and by labelling raw queries."""
