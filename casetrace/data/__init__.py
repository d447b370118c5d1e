"""Reading users' files, and encoding their values for a network. Nothing here imports torch."""
