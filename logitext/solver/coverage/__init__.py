"""Write messages that have chosen values, and learn from every attempt."""
