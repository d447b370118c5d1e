"""Planning an edit to the training set, trying it, and judging whether it worked."""
