"""Encrypt what is kept on disk under a secret that only its own text or key gives."""

import base64
import hashlib
import json
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


def seal(secret: str, content: object) -> str:
    """The content as encrypted JSON. The secret is a hash, and must not be stored."""
    nonce = os.urandom(_NONCE_BYTES)
    encrypted = _cipher(secret).encrypt(nonce, _encode(content).encode(), None)
    return base64.b64encode(nonce + encrypted).decode()


def unseal(secret: str, sealed: str | None) -> Any:
    """`None` if it is missing or damaged, or was sealed under another secret."""
    from cryptography.exceptions import InvalidTag

    try:
        raw = base64.b64decode(sealed or "")
        return json.loads(_cipher(secret).decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], None))
    except (InvalidTag, ValueError, TypeError):
        return None


def _cipher(secret: str) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hashlib.sha256(secret.encode()).digest())
