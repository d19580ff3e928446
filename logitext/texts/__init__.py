"""Make a written text fit to be a test: natural, harmless to others, and true to exact tests."""
