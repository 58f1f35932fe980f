"""Scripted policies: the current state in, an action out."""
