"""Estimates and rank tests, whose unit is the training seed."""
