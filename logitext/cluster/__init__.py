"""Classify on Ray Data, in a cluster that keeps to this machine or one that the user names.

Importing this package needs the `ray` extra.
"""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from logitext.classifying.run import require_number
from logitext.errors import InputError, LogitextError, needs_extra

with needs_extra("ray", "classifying on Ray"):
    import ray.data
    from ray._private import node, ray_constants

_QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}


@contextmanager
def local_cluster(cpus: int | None = None) -> Iterator[None]:
    """Run Ray on 127.0.0.1 for the length of the block. It contacts no other address."""
    if cpus is not None:
        require_number("cpus", cpus, least=1)
    if ray.is_initialized():
        raise InputError("Ray is running already; use it as it is, or call `ray.shutdown()` first")
    try:
        # Ray has no options for these. Unless it is in its single-machine mode, it replaces
        # 127.0.0.1 by the address that faces the internet. And its API server starts even with
        # the dashboard and usage reports off, and then probes three clouds' metadata services.
        with (
            patch.dict(os.environ, _PRIVATE),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(node.Node, "start_api_server"),
        ):
            ray.init("local", num_cpus=cpus, include_dashboard=False, **_QUIET)
            yield
    finally:
        ray.shutdown()


@contextmanager
def cluster_for_command() -> Iterator[None]:
    """Join the cluster at `RAY_ADDRESS`, or else start a local one, with Ray's own output off."""
    address = os.environ.get("RAY_ADDRESS", "")
    with (
        warnings.catch_warnings(),
        local_cluster() if address in ("", "local") else _joined(address),
    ):
        warnings.filterwarnings("ignore", module=r"ray\.")
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        try:
            yield
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]  # The lines before are a traceback.
            raise LogitextError(f"Ray could not finish the job: {cause}") from None


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError(
            "Ray Data cannot run through a Ray client; run the command on a node of the cluster, "
            "with `RAY_ADDRESS=auto`"
        )
    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot join the cluster at `RAY_ADDRESS={address}`: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()
