"""A language server, for editing policies in any editor."""
