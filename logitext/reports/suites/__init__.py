"""The suite that a cover found, laid out for tables, for promptfoo and for people."""
