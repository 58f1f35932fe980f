"""Pure functions from recorded frames to numbers."""
