"""How well traces, remedies and suspect labels do, beside their peers."""
