"""Raise a version with any change to what it names, so that stale work is not reused."""

GRAPHS = 3
"""The converted files."""
CONVERSION = 1
"""The arithmetic that they do."""
JUDGING = 1
"""The judge's prompts, and how it reads texts."""
NUMERALS = 2
"""Which numbers are found in a text, and their values."""
PROBE = 4
"""The default judge's probe and prompts."""
WRITING = 5
"""The writer's prompts and sampling."""
