"""One module per kind of job. Each has `run(lease)`, which may be called again from its start."""
