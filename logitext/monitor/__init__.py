"""Rules over time: follow conversations message by message, and write whole ones."""
