"""The suffix-array index: counts, search and language models with unbounded n."""
