"""Building, training and running networks."""
