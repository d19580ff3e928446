"""Convert a checkpoint once a machine, and load it once a process."""

import json
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (importing it teaches numpy bfloat16)
import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import safe_open

from logitext.errors import LogitextError, ModelError
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.deberta import Deberta
from logitext.models.local.llama import Llama
from logitext.models.local.network import Config, Floats, Network
from logitext.models.local.t5 import T5
from logitext.models.local.versions import CONVERSION
from logitext.models.local.vocabulary import Vocabulary

_ARCHITECTURES: dict[str, type[Network]] = {"deberta-v2": Deberta, "llama": Llama, "t5": T5}


class Loaded(NamedTuple):
    network: Network
    vocabulary: Vocabulary


_loaded: dict[Path, Loaded] = {}
_locks: dict[Path, threading.Lock] = {}


def load(checkpoint: Checkpoint) -> Loaded:
    """Download, convert and load the checkpoint, as far as that is still to be done."""
    name = re.sub(r"[^\w.-]+", "-", Path(checkpoint.source).name)
    models = user_cache_path("logitext") / "models"
    folder = models / f"{name}-{checkpoint.revision[:16]}-v{CONVERSION}"
    with _locks.setdefault(folder, threading.Lock()):
        if folder not in _loaded:
            if not folder.is_dir():
                with _failing_as(f"cannot convert the model `{checkpoint.source}`"):
                    _convert(checkpoint, folder)
            with _failing_as(f"cannot load `{folder}`; delete it to have it made anew"):
                config = json.loads((folder / "config.json").read_bytes())
                network = _ARCHITECTURES[config["model_type"]](folder, config)
                _loaded[folder] = Loaded(network, Vocabulary.read(folder))
        return _loaded[folder]


def architecture(checkpoint: Checkpoint) -> type[Network]:
    config = checkpoint.read_json("config.json")
    kind = str(config.get("model_type"))
    if kind not in _ARCHITECTURES:
        raise ModelError(
            f"the model `{checkpoint.source}` has the architecture `{kind}`, and the embedded "
            f"runtime takes {', '.join(_ARCHITECTURES)}; serve others with an OpenAI-compatible "
            "server such as llama-server"
        )
    if feature := _ARCHITECTURES[kind].unsupported(config):
        raise ModelError(
            f"the embedded runtime cannot run the model `{checkpoint.source}`: it has {feature}"
        )
    return _ARCHITECTURES[kind]


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Make `folder` appear whole or not at all, however many processes try and are killed."""
    network = architecture(checkpoint)
    config: Config = checkpoint.read_json("config.json")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        partial = Path(f"{folder}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        (partial / "config.json").write_text(json.dumps(config))
        Vocabulary.copy(checkpoint, partial, chat=network is Llama)
        weights = _reader(checkpoint.weights())
        print(f"Preparing {checkpoint.source} for the CPU, once.", file=sys.stderr)
        network.convert(config, weights, partial)
        partial.rename(folder)


def _reader(paths: list[Path]) -> Callable[[str], Floats]:
    files: list[Any] = [safe_open(path, "numpy") for path in paths]
    homes = {name: file for file in files for name in file.keys()}  # noqa: SIM118 (not a dict)
    return lambda name: np.asarray(homes[name].get_tensor(name), np.float32)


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
