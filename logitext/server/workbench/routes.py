"""The endpoints for editing, trying and covering. Each takes the editor's text, saved or not."""

import asyncio
import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.encoders import jsonable_encoder
from pydantic import BaseModel, Field

from logitext.analysis.diff import diff
from logitext.classifying.run import Options
from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.language.loading import MAX_CHARACTERS
from logitext.models.local.hub import downloads
from logitext.models.priority import low_priority
from logitext.models.store import digest
from logitext.server.formats import Values
from logitext.server.guard import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policy
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings, is_loopback
from logitext.server.workbench.analyses import SuiteRun, evidence
from logitext.server.workbench.editor import preview, read_file, save_edit
from logitext.server.workbench.layout import Basis, Record, layout_record, verdict_record
from logitext.server.workbench.workspaces import Workspace, Workspaces
from logitext.tables.cells import as_json
from logitext.tuning.trials import LEAST_MESSAGES
from logitext.tuning.tuner import BUDGET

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


class EvidenceRequest(BaseModel):
    message: Values
    text: Text | None = None
    """The editor's. Without it, the message is a row that the saved policy has judged."""


class SuiteRequest(PolicyText):
    criterion: Literal["mcdc", "regions", "pairwise", "all"] = "mcdc"
    style: Text = ""


def reply(record: object) -> Response:
    """Unlike FastAPI's own, it can carry any text, even half of a surrogate pair."""
    return Response(as_json(jsonable_encoder(record)), media_type="application/json")


def is_this_machine(http: Request) -> bool:
    """Someone else's ASGI server may have bound the app more widely than the settings say."""
    return bool(http.client and is_loopback(http.client.host))


def policy_routes(workspaces: Workspaces, queue: JudgingQueue, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/workbench", include_in_schema=False)
    Named = Annotated[Workspace, Depends(workspaces.named)]  # noqa: N806

    server_id = secrets.token_hex(8)

    @router.get("/status")
    async def show_status(http: Request, policy: str = "") -> Response:
        """All that can change without the page's asking, for the server and for one policy."""
        is_local = settings.has_local_workbench and is_this_machine(http)
        server = {
            "id": server_id,
            "policies": [{"name": each.policy.name, "id": each.id} for each in workspaces],
            "is_local": is_local,
            "max_body": settings.max_body,
            "downloads": [each._asdict() for each in downloads()],
        }
        if (workspace := workspaces.find(policy)) and is_local:
            await workspace.reopen()
        return reply({"server": server, "policy": workspace and _status(workspace, is_local)})

    @router.get("/policies/{name}")
    async def open_policy(workspace: Named) -> PolicyFile:
        """Read a policy's file. If there is none, give its draft or the text that is served."""
        policy, draft = workspace.policy, workspace.session.draft
        if not policy.is_served and draft is not None:
            return PolicyFile(text=draft, tag=None)
        text, tag = read_file(policy.path) or (workspace.served().doc.source.text, None)
        return PolicyFile(text=text, tag=tag)

    @router.put("/policies/{name}")
    async def save_policy(workspace: Named, edit: SaveRequest) -> Response:
        """Replace a policy's file, and say what that flips. A text with errors is refused."""
        policy = workspace.policy
        await asyncio.to_thread(policy.draft, edit.text)
        tag = save_edit(policy.path, edit.text, edit.tag)
        if not policy.is_served:
            workspaces.serve(workspace)
            policy.announce()
            return reply({"tag": tag, "changes": None})
        old = policy.version.doc
        await policy.reload()
        new = policy.version.doc
        changes = await asyncio.to_thread(
            _changes, old, new, edit.messages, policy.flag_choices(new), queue.options
        )
        return reply({"tag": tag, "changes": changes})

    @router.post("/policies/{name}/preview")
    async def preview_draft(workspace: Named, draft: PolicyText) -> Response:
        """Check a text, and lay it out as a document."""
        return reply(await asyncio.to_thread(preview, workspace.policy, draft.text))

    @router.post("/policies/{name}/try")
    async def try_message(workspace: Named, trial: TryRequest, http: Request) -> Response:
        """Judge one message on every clause."""
        version = await asyncio.to_thread(workspace.policy.draft, trial.text)
        with low_priority():
            (verdict,) = await while_connected(
                http, queue.judge(version, [trial.message], lazy=False)
            )
        return reply(verdict_record(verdict))

    @router.post("/policies/{name}/evidence")
    async def show_evidence(workspace: Named, wish: EvidenceRequest, http: Request) -> Response:
        """The sentences that carry each clause of the verdict's reasons."""
        text, policy = wish.text, workspace.policy
        version = await asyncio.to_thread(policy.draft, text) if text else workspace.served()
        found = evidence(version, wish.message, not text, queue.options)
        with low_priority():
            return reply(await while_connected(http, found))

    @router.post("/policies/{name}/suites")
    async def write_suite(workspace: Named, request: SuiteRequest) -> Record:
        """Begin a test suite. One is written at a time, as each takes all that a model can give."""
        policy = workspace.policy
        version = await asyncio.to_thread(policy.draft, request.text)
        if busy := next((each.policy.name for each in workspaces if each.is_busy("suite")), None):
            message = f"a suite is being written for `{busy}`; stop it, or wait for it"
            raise Problem(Code.BUSY, message)
        if Basis.of(version, policy) == _served(policy):
            version = policy.version  # so that the report does not call it a draft
        layout = layout_record(version, policy)
        run = SuiteRun(version, layout, request.criterion, request.style, queue.options)
        workspace.suites[run.work.id], workspace.works["suite"] = run, run.work
        return {"id": run.work.id}

    @router.get("/policies/{name}/suites/{id}")
    async def show_suite(
        workspace: Named, id: str, since: Annotated[int, Query(ge=0)] = 0
    ) -> Response:
        """The suite, without the cases that the page has already."""
        return reply(_suite(workspace, id).record(since))

    @router.get("/policies/{name}/suites/{id}/{format}")
    async def download_suite(
        workspace: Named,
        id: str,
        format: Literal["csv", "xlsx", "jsonl", "yaml", "html"],
        variants: bool = False,
    ) -> Response:
        """Download the suite, as `logitext cover -o` would write it."""
        headers = {"Content-Disposition": f'attachment; filename="suite.{format}"'}
        content = _suite(workspace, id).download(format, variants=variants)
        return Response(content, 200, headers, "application/octet-stream")

    @router.post("/policies/{name}/stop/{kind}", status_code=204)
    async def stop_work(workspace: Named, kind: str) -> None:
        """Stop some work, and keep what it has found."""
        await workspace.stop(kind)

    return router


def _served(policy: Policy) -> Basis | None:
    return Basis.of(policy.version, policy) if policy.is_served else None


def _status(workspace: Workspace, is_local: bool) -> Record:
    policy, session = workspace.policy, workspace.session
    works = {kind: w.record() for kind, w in workspace.works.items() if is_local or kind == "suite"}
    status: Record = {
        "files": digest(repr(policy.stamp()), session.draft or ""),
        "served": _served(policy),
        "works": works,
        "suites": [run.heading() for run in workspace.suites.values()],
        "last_messages": session.messages.name if session.messages and is_local else None,
        "label_file": workspace.label_path.name,
        "has_label_file": workspace.label_path.exists(),
        "messages": None,
    }
    if workspace.dataset and is_local:
        status["messages"] = workspace.opened().summary() | {
            "label_fault": workspace.label_fault,
            "unused_labels": workspace.unused_labels,
            "is_remote": any(tier.model.remote for tier in policy.model.tiers),
            "budget": {"least": LEAST_MESSAGES, "usual": BUDGET},
        }
    return status


def _suite(workspace: Workspace, id: str) -> SuiteRun:
    if id not in workspace.suites or not workspace.suites[id].work.done:
        raise Problem(Code.NOT_FOUND, "the server does not have this suite; generate it again")
    return workspace.suites[id]


def _changes(
    old: Document, new: Document, messages: list[Values], flags: list[str], options: Options
) -> dict[str, object]:
    on = messages if messages and not set(old.outputs).isdisjoint(new.outputs) else None
    try:
        return diff(old, new, on=on, flags=flags, **options).as_dict()
    except LogitextError as error:  # The file is saved by now, so this is no failure to save.
        return {"error": str(error)}
