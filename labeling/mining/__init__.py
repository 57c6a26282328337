"""This app mines phrases and lets people accept them into the dictionary."""
