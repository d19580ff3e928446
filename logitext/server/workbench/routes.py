"""The endpoints for editing, trying and covering. Each takes the editor's text, saved or not."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.encoders import jsonable_encoder
from pydantic import BaseModel, Field

from logitext.analysis.diff import diff
from logitext.classifying.run import Options
from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.language.loading import MAX_CHARACTERS
from logitext.models.priority import low_priority
from logitext.models.store import digest
from logitext.server.formats import Values
from logitext.server.guard import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policy
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings
from logitext.server.workbench.editing import read_file, save_edit
from logitext.server.workbench.previews import Basis, Layout, Preview, preview, verdict_record
from logitext.server.workbench.suites import SuiteRun
from logitext.server.workbench.workspaces import Workspace, Workspaces
from logitext.tables.cells import as_json

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


class PolicyText(BaseModel):
    text: Text


class PolicyFile(PolicyText):
    tag: str | None
    """Stands for the file's content when it was read. There is none if there was no file."""


class SaveRequest(PolicyFile):
    messages: list[Values] = []  # to replay, from stored answers alone


class TryRequest(PolicyText):
    message: Values


class SuiteRequest(PolicyText):
    criterion: Literal["mcdc", "regions", "pairwise", "all"] = "mcdc"
    style: Text = ""


def reply(record: object) -> Response:
    """Unlike FastAPI's own, it can carry any text, even half of a surrogate pair."""
    return Response(as_json(jsonable_encoder(record)), media_type="application/json")


def policy_routes(workspaces: Workspaces, queue: JudgingQueue, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/workbench/policies", include_in_schema=False)
    Named = Annotated[Workspace, Depends(workspaces.named)]  # noqa: N806

    @router.get("")
    async def list_policies() -> dict[str, object]:
        """The policies, those not yet saved too, and what the page may do."""
        is_local, names = settings.has_local_workbench, [each.policy.name for each in workspaces]
        return {"names": names, "is_local": is_local, "max_body": settings.max_body}

    @router.get("/{name}")
    async def open_policy(workspace: Named) -> PolicyFile:
        """Read a policy's file or, if that has gone, the text that is still being served."""
        policy = workspace.policy
        if not policy.is_served:
            return PolicyFile(text=workspace.first_text, tag=None)
        text, tag = read_file(policy.path) or (policy.version.doc.source.text, None)
        return PolicyFile(text=text, tag=tag)

    @router.get("/{name}/state")
    async def state(workspace: Named) -> dict[str, object]:
        """What is being served, and a value that changes with any file that it is read from."""
        policy = workspace.policy
        return {"files": digest(repr(policy.stamp())), "served": _served(policy)}

    @router.put("/{name}")
    async def save_policy(workspace: Named, edit: SaveRequest) -> Response:
        """Replace a policy's file, and say what that flips. A text with errors is refused."""
        policy = workspace.policy
        await asyncio.to_thread(policy.draft, edit.text)
        tag = save_edit(policy.path, edit.text, edit.tag)
        if not policy.is_served:
            workspaces.serve(workspace)
            return reply({"tag": tag, "changes": None})
        old = policy.version.doc
        await policy.reload()
        new = policy.version.doc
        changes = await asyncio.to_thread(
            _changes, old, new, edit.messages, policy.flag_choices(new), queue.options
        )
        return reply({"tag": tag, "changes": changes})

    @router.post("/{name}/preview")
    async def preview_draft(workspace: Named, draft: PolicyText) -> Preview:
        """Check a text, and lay it out as a document."""
        return await asyncio.to_thread(preview, workspace.policy, draft.text)

    @router.post("/{name}/try")
    async def try_message(workspace: Named, trial: TryRequest, http: Request) -> Response:
        """Judge one message on every clause."""
        version = await asyncio.to_thread(workspace.policy.draft, trial.text)
        with low_priority():
            (verdict,) = await while_connected(
                http, queue.judge(version, [trial.message], lazy=False)
            )
        return reply(verdict_record(verdict) | {"basis": Basis.of(version, workspace.policy)})

    @router.post("/{name}/suite", status_code=204)
    async def write_suite(workspace: Named, request: SuiteRequest) -> None:
        """Begin a test suite. One is written at a time, as each takes all that a model can give."""
        policy = workspace.policy
        version = await asyncio.to_thread(policy.draft, request.text)
        if busy := next((each.policy.name for each in workspaces if each.is_busy("suite")), None):
            message = f"a suite is being written for `{busy}`; stop it, or wait for it"
            raise Problem(Code.BUSY, message)
        if Basis.of(version, policy) == _served(policy):
            version = policy.version  # so that the report does not call it a draft
        layout = Layout.of(version, policy)
        run = SuiteRun(version, layout, request.criterion, request.style, queue.options)
        workspace.suites = [*[each for each in workspace.suites if each.work.done][-1:], run]
        workspace.works["suite"] = run.work

    @router.get("/{name}/suite")
    async def show_suite(
        workspace: Named, id: str = "", since: Annotated[int, Query(ge=0)] = 0
    ) -> Response:
        """The suite, without the cases that the page has if it is the one that the page shows."""
        run = _on_show(workspace)
        suite = run and run.record(since if id == run.id else 0)
        return reply({"work": workspace.progress("suite"), "suite": suite})

    @router.get("/{name}/suite/{format}")
    async def download_suite(
        workspace: Named,
        format: Literal["csv", "xlsx", "jsonl", "yaml", "html"],
        variants: bool = False,
    ) -> Response:
        """Download the suite, as `logitext cover -o` would write it."""
        if (run := _on_show(workspace)) is None:
            message = "the server no longer has this suite; generate it again from its stored texts"
            raise Problem(Code.NOT_FOUND, message)
        headers = {"Content-Disposition": f'attachment; filename="suite.{format}"'}
        content = run.download(format, variants=variants)
        return Response(content, 200, headers, "application/octet-stream")

    @router.post("/{name}/stop/{kind}", status_code=204)
    async def stop_work(workspace: Named, kind: str) -> None:
        """Stop some work, and keep what it has found."""
        await workspace.stop(kind)

    return router


def _served(policy: Policy) -> Basis | None:
    return Basis.of(policy.version, policy) if policy.is_served else None


def _on_show(workspace: Workspace) -> SuiteRun | None:
    return max(reversed(workspace.suites), key=lambda run: bool(run.work.done), default=None)


def _changes(
    old: Document, new: Document, messages: list[Values], flags: list[str], options: Options
) -> dict[str, object]:
    on = messages if messages and not set(old.outputs).isdisjoint(new.outputs) else None
    try:
        return diff(old, new, on=on, flags=flags, **options).as_dict()
    except LogitextError as error:  # The file is saved by now, so this is no failure to save.
        return {"error": str(error)}
