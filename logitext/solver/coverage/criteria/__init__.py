"""Each criterion puts its targets in order, and says which of them a witness covers."""
