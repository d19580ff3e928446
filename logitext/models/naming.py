"""From a model's name to the model."""

import os

from logitext.errors import InputError
from logitext.models.interface import Model
from logitext.models.local import LocalModel
from logitext.models.remote import OpenAIModel


def resolve_model(
    model: str | Model | None, base_url: str | None = None, concurrency: int | None = None
) -> Model:
    """With no name it is `LOGITEXT_MODEL`, else `local`: a key alone never sends text anywhere."""
    if isinstance(model, Model):
        return model
    if model is None:
        model = os.environ.get("LOGITEXT_MODEL") or "local"
    if not isinstance(model, str):
        raise InputError(f"`model` must be a name or a model, not {model!r}")
    kind, _, name = model.partition(":")
    if kind == "openai" and name:
        return OpenAIModel(name, base_url=base_url, concurrency=concurrency)
    if kind != "local":
        raise InputError(
            f"unknown model `{model}`: use `local`, `local:<hub id or folder>` or `openai:<name>`"
        )
    return LocalModel(name) if name else LocalModel()
