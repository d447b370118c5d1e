"""Twins: nearest-neighbour models that mirror a network (Kenny and Keane, 2019)."""
