"""Back-off n-gram models in hashed tries."""
