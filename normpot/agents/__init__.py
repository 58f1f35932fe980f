"""Acme actors and learners, written in JAX."""
