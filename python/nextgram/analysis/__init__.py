"""Studies of models: how they compare, and what they have learned."""
