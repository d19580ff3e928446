"""What a suite must cover. Each criterion draws its own targets and keeps its own account."""
