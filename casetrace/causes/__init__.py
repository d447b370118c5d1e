"""Finding the training instances behind a flagged decision, and the labels that look wrong."""
