"""All that makes samples: correcting the dictionary and labelling raw queries."""
