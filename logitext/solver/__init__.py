"""The algorithms that join the logic to the models: classifying, checking and covering."""
