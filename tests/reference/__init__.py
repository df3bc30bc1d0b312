"""Slow, obviously right definitions that the engine is tested against."""
