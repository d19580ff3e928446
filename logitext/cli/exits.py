"""The exit statuses of every command."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    NO = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
