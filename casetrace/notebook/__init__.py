"""The library for a notebook: arrays and checkpoints in, pictures and tables out, and no database."""
