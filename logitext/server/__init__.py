"""Policies over HTTP: OpenAI's moderation format, our own verdicts, and the workbench."""

from logitext.errors import needs_extra

with needs_extra("server", "the server"):
    from logitext.server.app import create_app
    from logitext.server.listening import serve
    from logitext.server.settings import Settings

__all__ = ["Settings", "create_app", "serve"]
