"""Decompose an output into regions, and write a message for each."""
