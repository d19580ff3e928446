"""Exact reasoning about formulas. `sat` is the only module that imports Z3."""
