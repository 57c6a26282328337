"""The predictor, its client, the playground and the `predict` command."""
