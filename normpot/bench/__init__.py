"""Measures speed and memory, beside stock Melting Pot in the same run."""
