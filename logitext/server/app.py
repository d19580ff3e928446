"""Put the server's parts together as one ASGI application."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from fastapi import Depends, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from logitext.classifying.run import Options
from logitext.errors import InputError
from logitext.server.decisions import Decider
from logitext.server.guard import Guard
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies
from logitext.server.problems import EXPECTED, FAILURES, respond
from logitext.server.routes import routes
from logitext.server.settings import Settings
from logitext.server.workbench.message_routes import message_routes
from logitext.server.workbench.routes import policy_routes
from logitext.server.workbench.workspaces import Workspaces

_STATIC = Path(__file__).with_name("static")
# Looser than the workbench's, as Swagger UI writes HTML.
_API_PAGE_SECURITY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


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
    if settings.shadows and (options.get("max_requests") or options.get("max_tokens")):
        raise InputError("a shadow would spend the live policies' budget; leave out one of them")
    queue = JudgingQueue(options, settings)
    policies = Policies(map(Path, paths), queue.model, options.get("tuning"), settings)
    decider = Decider(policies, queue, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with aclosing(queue):
            await queue.prepare(policy.version for policy in policies.with_shadows())
            shadows = (decider.run_shadows() for _ in range(queue.spare_width))
            tasks = list(map(asyncio.create_task, [policies.watch(), *shadows]))
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    app = FastAPI(
        title="Logitext",
        version=version("logitext"),
        lifespan=lifespan,
        responses=FAILURES,
        exception_handlers=dict.fromkeys(EXPECTED, respond),
        telemetry={"logs": False},  # They would quote requests and exceptions.
        docs_url=None,
        redoc_url=None,
    )
    app.state.policies = policies
    app.add_middleware(Guard, settings, queue.capacity, decider.metrics.count_reply)
    # The guard checks the token. This only gives the API page a place to enter it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if settings.token else []
    app.include_router(routes(policies, queue, decider), dependencies=bearer)
    if settings.has_workbench:
        workspaces = Workspaces(policies, settings)
        app.include_router(policy_routes(workspaces, queue, settings))
        if settings.has_local_workbench:
            app.include_router(message_routes(workspaces, queue.options))
    app.mount("/static", StaticFiles(directory=_STATIC, packages=[("fastapi_offline", "static")]))

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> Response:
        return FileResponse(
            _STATIC / "api.html", 200, {"content-security-policy": _API_PAGE_SECURITY}
        )

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return (
            FileResponse(_STATIC / "workbench.html") if settings.has_workbench else await api_page()
        )

    return app
