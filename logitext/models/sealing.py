"""The one cipher, AES-GCM, for whatever is kept on disk and could repeat a user's text.

There is no master key. Each secret is a hash of what the content was made from, such as a message
or a conversation's key, so the content is exactly as hard to read as that is to guess.
"""

import base64
import hashlib
import json
import os
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_RELEASED_NUMBER = re.compile("(?:[0-9a-f]{2})+")
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


def seal(secret: str, content: object) -> str:
    """Return the content as encrypted JSON. The secret must not be stored."""
    nonce = os.urandom(_NONCE_BYTES)
    encrypted = _cipher(secret).encrypt(nonce, _encode(content).encode(), None)
    return base64.b64encode(nonce + encrypted).decode()


def unseal(secret: str, sealed: str | None) -> Any:
    """Return the content, or `None` if it is missing, damaged or sealed under another secret."""
    from cryptography.exceptions import InvalidTag

    try:
        if sealed and _RELEASED_NUMBER.fullmatch(sealed):
            return _released_number(secret, bytes.fromhex(sealed))
        raw = base64.b64decode(sealed or "")
        return json.loads(_cipher(secret).decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], None))
    except (InvalidTag, ValueError, TypeError):
        return None


def _cipher(secret: str) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hashlib.sha256(secret.encode()).digest())


def _released_number(secret: str, masked: bytes) -> str:
    """Return the digits of a number that a store of format 1 or 2 masked with a hash.

    The store's upgrade cannot seal these anew, because only the message gives the secret.
    """
    mask = hashlib.shake_256(secret.encode()).digest(len(masked))
    return bytes(a ^ b for a, b in zip(masked, mask, strict=True)).decode()
