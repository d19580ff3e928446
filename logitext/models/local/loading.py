"""Convert a checkpoint once a machine, and load it once a process."""

import json
import re
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from logitext.errors import LogitextError, ModelError
from logitext.models.local.bert import Bert
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.deberta import Deberta
from logitext.models.local.llama import Llama
from logitext.models.local.network import Network
from logitext.models.local.self_test import answers_sensibly
from logitext.models.local.t5 import T5
from logitext.models.local.vocabulary import Vocabulary
from logitext.models.local.weights import Weights

_GRAPHS = 3  # Raise it with any change to the converted files.
_ARCHITECTURES: dict[str, type[Network]] = {
    "deberta-v2": Deberta,
    "granite": Llama,
    "llama": Llama,
    "smollm3": Llama,
    "t5": T5,
}
_ENCODERS: dict[str, type[Network]] = {"bert": Bert}
"""Networks of which only the lower layers are run, for linear heads to read."""


class Loaded(NamedTuple):
    network: Network
    vocabulary: Vocabulary


_loaded: dict[Path, Loaded] = {}
_locks: dict[Path, threading.Lock] = {}


def load(checkpoint: Checkpoint) -> Loaded:
    """Download, convert and load the checkpoint, as far as that is still to be done."""
    name = re.sub(r"[^\w.-]+", "-", Path(checkpoint.source).name)
    layers = f"-{checkpoint.probed}-layers" if checkpoint.probed else ""
    models = user_cache_path("logitext") / "models"
    folder = models / f"{name}-{checkpoint.revision[:16]}{layers}-v{_GRAPHS}"
    with _locks.setdefault(folder, threading.Lock()):
        if folder not in _loaded:
            if not folder.is_dir():
                with _failing_as(f"cannot convert the model `{checkpoint.source}`"):
                    _convert(checkpoint, folder)
            with _failing_as(f"cannot load `{folder}`; delete it to have it made anew"):
                config = json.loads((folder / "config.json").read_bytes())
                kind = _taken_for(checkpoint)[config["model_type"]]
                _loaded[folder] = Loaded(kind(folder, config), Vocabulary.read(folder))
        return _loaded[folder]


def architecture(checkpoint: Checkpoint) -> type[Network]:
    config = checkpoint.read_json("config.json")
    kind = str(config.get("model_type"))
    if kind not in (networks := _taken_for(checkpoint)):
        raise ModelError(
            f"the model `{checkpoint.source}` has the architecture `{kind}`, and the embedded "
            f"runtime takes {', '.join(_ARCHITECTURES)}; serve others with an OpenAI-compatible "
            "server such as llama-server"
        )
    if config.get("quantization_config"):
        raise _unsupported(checkpoint, "quantised weights; name the original")
    if config.get("auto_map"):
        raise _unsupported(checkpoint, "code of its own")
    if feature := networks[kind].unsupported(config):
        raise _unsupported(checkpoint, feature)
    return networks[kind]


def _taken_for(checkpoint: Checkpoint) -> dict[str, type[Network]]:
    return _ENCODERS if checkpoint.probed else _ARCHITECTURES


def _unsupported(checkpoint: Checkpoint, feature: str) -> ModelError:
    return ModelError(
        f"the embedded runtime cannot run the model `{checkpoint.source}`: it has {feature}"
    )


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Make `folder` appear whole or not at all, however many processes try and are killed."""
    network = architecture(checkpoint)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        partial = Path(f"{folder}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            _write(checkpoint, network, partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _write(checkpoint: Checkpoint, network: type[Network], folder: Path) -> None:
    config = checkpoint.read_json("config.json")
    if checkpoint.probed:
        config["num_hidden_layers"] = checkpoint.probed
    (folder / "config.json").write_text(json.dumps(config))
    Vocabulary.copy(checkpoint, folder, chat=network is Llama)
    weights = Weights(checkpoint.weights())
    print(f"Preparing {checkpoint.source} for the CPU, once.", file=sys.stderr)
    network.convert(config, weights, folder)
    if not checkpoint.probed and (unread := weights.unread()):
        raise _unsupported(
            checkpoint, f"weights that the runtime would ignore, such as `{unread[0]}`"
        )
    if not answers_sensibly(network(folder, config), Vocabulary.read(folder)):
        raise ValueError("once converted, it gets the simplest questions wrong")


@contextmanager
def _failing_as(summary: str) -> Iterator[None]:
    """Report a damaged file or a full disk. The libraries that meet them share no base error."""
    try:
        yield
    except LogitextError:
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"{summary} ({cause})") from error
