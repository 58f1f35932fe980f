"""Makes an experiment from settings, and trains its runs on either engine."""
