"""The functions that users call. Each checks its arguments and hands over to the one core."""
