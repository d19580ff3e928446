"""Turn a plain policy into a first draft of a document, without changing a character of it.

A model only ever yields a `Plan`: places in the text, and logic. `markup` alone writes the draft.
"""
