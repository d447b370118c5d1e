"""Reading and checking the checkpoints of a run that was trained elsewhere."""
