"""Survival's brain: four layers, three memories, emotions and a voice."""
