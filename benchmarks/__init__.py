"""Benchmarks of nextgram against its peers: `pytest benchmarks --corpus prose`."""
