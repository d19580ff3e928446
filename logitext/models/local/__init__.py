"""The embedded model: a judge and a writer that run in this process, on the CPU.

Importing this package loads none of the `local` extra; that waits until a run asks something.
"""

from logitext.models.local.model import LocalModel

__all__ = ["LocalModel"]
