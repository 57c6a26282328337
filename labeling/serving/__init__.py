"""This app holds the predictor, its client, the playground and the `predict` command."""
