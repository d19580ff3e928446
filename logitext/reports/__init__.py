"""Lay out results, suites and diagrams for people and for programs."""
