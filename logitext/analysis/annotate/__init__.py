"""Turn a plain policy into a first draft of a document, without changing a character of it.

`outline` parses the layout, `reading` finds the items and exceptions by asking a model the
`questions`, `logic` joins them, and `markup` writes the draft.
"""
