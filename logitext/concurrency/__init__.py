"""Run asynchronous work in order and in bounded memory, from plain or async callers."""
