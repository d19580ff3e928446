"""The benchmarks: `python -m eval run` saves results, and `report` writes the docs from them."""
