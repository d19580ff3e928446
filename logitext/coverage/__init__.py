"""Covers: the criteria that a suite of messages must meet, and the report on their targets."""
