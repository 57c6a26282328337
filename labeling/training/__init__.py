"""This app builds training data and runs the jobs that train, fine-tune, distill and compare."""
