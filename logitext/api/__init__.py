"""The public functions that join several packages. The others come straight from their own."""
