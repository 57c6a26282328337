"""Training data, and the jobs that train, fine-tune, distill and compare."""
