"""Linear interpolation of any models."""
