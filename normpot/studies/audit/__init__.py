"""Tries to break a finished study's primary contrast, with more experiments for the same runner."""
