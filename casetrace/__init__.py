"""Explain a neural network's decisions by the training instances that they came from."""
