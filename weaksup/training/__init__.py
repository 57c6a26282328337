"""This package has the one training loop, and the recipes that say what it learns from."""
