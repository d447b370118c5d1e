"""Recording a run from the user's own training loop."""
