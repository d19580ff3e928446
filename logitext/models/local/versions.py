"""Raise a version with any change to what it names, so that stale work is not reused."""

CONVERSION = 1
"""The graphs and their quantisation."""
JUDGING = 1
"""The judge's prompts, and how it reads texts."""
NUMERALS = 2
"""Which numbers are found in a text, and their values."""
WRITING = 2
"""The writer's prompts and sampling."""
