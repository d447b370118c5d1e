"""Longitudinal distances and explainer sets (Weber, Goel, Amiri and Simpson, 2021)."""
