"""Users' files in and out. Each module is imported by name, so none slows another's start."""
