"""What a study file says: its settings, contrasts, sweeps and presets."""
