"""The integrated brain: the same nine parts, wired so that each bears on the decisions."""
