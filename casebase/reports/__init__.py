"""Accountability reports: when they are due, what they hold, how they look and how they are mailed."""
