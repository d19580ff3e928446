"""Judging and writing: the models, and the store and budget that stand around them."""
