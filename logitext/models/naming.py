"""From a model's name to the model."""

import os
import re
from functools import lru_cache, reduce

from logitext.errors import InputError
from logitext.models.interface import Cascade, Model
from logitext.models.learnt import LEARNT, LearntModel
from logitext.models.local import LocalModel
from logitext.models.remote import OpenAIModel

_BETWEEN_NAMES = re.compile(r"\+(?=local(?:$|[:+])|openai:)")
_SETTINGS = ("OPENAI_", "LOGITEXT_API_")


def resolve_model(
    model: str | Model | None, base_url: str | None = None, concurrency: int | None = None
) -> Model:
    """Return it, or `LOGITEXT_MODEL`, or else `local`: a key alone never sends text anywhere."""
    if isinstance(model, Model):
        return model
    if model is None:
        model = os.environ.get("LOGITEXT_MODEL") or "local"
    if not isinstance(model, str):
        raise InputError(f"`model` must be a name or a model, not {model!r}")
    if len(names := _BETWEEN_NAMES.split(model)) > 1:
        return reduce(Cascade, [resolve_model(name, base_url, concurrency) for name in names])
    if model == LEARNT:
        return LearntModel()
    kind, _, name = model.partition(":")
    if kind == "openai" and name:
        settings = tuple(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
        return _remote(name, base_url, concurrency, settings)
    if kind != "local":
        raise InputError(
            f"unknown model `{model}`: use `local`, `local:quick`, `local:<hub id or folder>` "
            "or `openai:<name>`"
        )
    return LocalModel(name) if name else LocalModel()


@lru_cache(maxsize=8)
def _remote(name: str, base_url: str | None, concurrency: int | None, settings: object) -> Model:
    """Return one model for each name and `settings`, to keep what it learns of its server."""
    return OpenAIModel(name, base_url=base_url, concurrency=concurrency)
