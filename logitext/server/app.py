"""Put the server's parts together as one ASGI application."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from logitext.errors import InputError
from logitext.server.desk import Desk
from logitext.server.guard import Guard
from logitext.server.metrics import Metrics, Timing
from logitext.server.policies import Policies
from logitext.server.problems import EXPECTED, FAILURES, respond
from logitext.server.routes import routes
from logitext.server.settings import Settings
from logitext.server.workbench.routes import workbench_routes
from logitext.solver.run import Options

_STATIC = Path(__file__).with_name("static")


def create_app(
    paths: Iterable[str | os.PathLike[str]],
    settings: Settings | None = None,
    **options: Unpack[Options],
) -> FastAPI:
    """Serve these policy files. The keywords are those of `classify`."""
    if isinstance(paths, str | os.PathLike):
        raise InputError("`paths` is a list: put a single policy in brackets")
    if options.get("timeout") is not None:
        raise InputError("a server has no time limit; `Settings(timeout=...)` limits each request")
    settings = settings or Settings()
    desk = Desk(options, settings)
    policies = Policies(map(Path, paths), desk.model, options.get("tuning"), settings)
    metrics = Metrics(policies, desk)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with desk:
            watching = asyncio.create_task(policies.watch())
            try:
                yield
            finally:
                watching.cancel()

    app = FastAPI(
        title="Logitext",
        version=version("logitext"),
        lifespan=lifespan,
        responses=FAILURES,
        exception_handlers=dict.fromkeys(EXPECTED, respond),
        telemetry={"logs": False},  # They would quote requests and exceptions.
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
    )
    app.state.policies = policies
    app.add_middleware(Guard, settings, desk.capacity)
    app.add_middleware(Timing, metrics)
    app.include_router(routes(policies, desk, metrics))
    if settings.has_workbench:
        app.include_router(workbench_routes(policies, desk))
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return FileResponse(_STATIC / ("workbench.html" if settings.has_workbench else "docs.html"))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(_STATIC / "docs.html")

    return app
