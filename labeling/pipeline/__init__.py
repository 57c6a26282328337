"""What spans several apps: load, train, correct, fine-tune, and the overview."""
