"""Judge and write through any server that speaks OpenAI's protocol."""

from logitext.models.remote.model import OpenAIModel

__all__ = ["OpenAIModel"]
