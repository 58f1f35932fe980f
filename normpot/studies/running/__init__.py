"""Runs, the workers that execute them, and the folder that keeps them."""
