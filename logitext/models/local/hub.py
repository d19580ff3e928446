"""Fetch a model's files from the Hugging Face hub into its cache.

The client is imported on first use, as a pinned model that is already converted needs none.
"""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from logitext.errors import ModelError, needs_extra

if TYPE_CHECKING:
    from huggingface_hub import HfApi, HfFileMetadata

_downloading: dict[Path, tuple[str, int, int]] = {}
"""By each file on its way: its model, the bytes that came before it, and the model's whole size."""


class Download(NamedTuple):
    model: str
    done: int
    total: int


def downloads() -> list[Download]:
    """Return the models that this process is downloading, with their bytes. Any thread may ask."""
    found = []
    for part, (model, earlier, total) in _downloading.copy().items():
        with suppress(FileNotFoundError):
            found.append(Download(model, earlier + part.stat().st_size, total))
    return found


def first_of(model: str, commit: str | None, names: Sequence[str]) -> str | None:
    """Return the first of these files that the model has. One in the cache needs no network."""
    with _client(model) as hub:
        if cached := next((name for name in names if _cached(model, commit, name)), None):
            return cached
        listed = {each.rfilename for each in hub.model_info(model, revision=commit).siblings or ()}
        return next((name for name in names if name in listed), None)


def file(model: str, commit: str | None, name: str) -> Path:
    with _client(model) as hub:
        return _cached(model, commit, name) or Path(
            hub.hf_hub_download(model, name, revision=commit)
        )


def weights(model: str, commit: str, names: Sequence[str], advice: str) -> list[Path]:
    """Return the files. If any is missing, first state the size of the download."""
    with _client(model) as hub:
        from huggingface_hub import hf_hub_url

        missing = (name for name in names if not _cached(model, commit, name))
        urls = {name: hf_hub_url(model, name, revision=commit) for name in missing}
        files = {name: hub.get_hf_file_metadata(url=url) for name, url in urls.items()}
        done, total = 0, sum(each.size or 0 for each in files.values())
        if files:
            notice = f"Downloading {model} ({total / 1e6:,.0f} MB), once. {advice}"
            print(notice.strip(), file=sys.stderr)
        for name, facts in files.items():
            _download(model, name, urls[name], facts, done, total)
            done += facts.size or 0
    return [file(model, commit, name) for name in names]


def _cached(model: str, commit: str | None, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model, name, revision=commit)
    return Path(path) if isinstance(path, str) else None


def _download(
    model: str, name: str, url: str, facts: "HfFileMetadata", done: int, total: int
) -> None:
    """Go on from where an earlier run broke off. The hub's own client would start again.

    The file goes straight into its snapshot. The client would copy it there from among the blobs
    wherever it cannot make a symbolic link, and so double its size on disk.
    """
    from filelock import FileLock
    from huggingface_hub import constants
    from huggingface_hub.file_download import http_get, repo_folder_name
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=model, repo_type="model"))
    blob = folder / "blobs" / Path(str(facts.etag)).name
    whole = folder / "snapshots" / Path(str(facts.commit_hash)).name / name
    part = blob.with_suffix(".incomplete")
    for path in (blob, whole):
        path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(blob.with_suffix(".lock")):
        if whole.exists() or blob.exists():  # Another process, or another revision, has brought it.
            return
        with part.open("ab") as output:
            _downloading[part], start = (model, done, total), output.tell()
            try:
                headers = build_hf_headers()
                http_get(url, output, resume_size=start, headers=headers, expected_size=facts.size)
            finally:
                del _downloading[part]
        with part.open("rb") as content:
            found = hashlib.file_digest(content, "sha256").hexdigest()
        # The tag of a large file is its SHA-256.
        if len(blob.name) == len(found) and blob.name != found:
            part.unlink()
            raise OSError("the file arrived damaged, and the next run will fetch it anew")
        part.rename(whole)


@contextmanager
def _client(model: str) -> Iterator["HfApi"]:
    with needs_extra("local", "the embedded model"):
        from huggingface_hub import HfApi, errors
    try:
        yield HfApi()
    except errors.GatedRepoError as error:
        raise ModelError(
            f"the model `{model}` is gated; accept its terms on the hub and set HF_TOKEN"
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelError(f"there is no folder or hub model named `{model}`") from error
    except Exception as error:  # The hub lets its HTTP library's own errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].removesuffix(": None.")
        raise ModelError(
            f"cannot download the model `{model}` ({cause}); "
            "check its name and the network, or name a folder that holds it"
        ) from error
