"""From text to a checked `Document`. Nothing here needs Z3 or a model."""
