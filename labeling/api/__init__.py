"""This app provides the REST API and its access tokens."""
