"""The endpoints that read and write files besides the policies. Only this machine gets them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, StrictBool

from logitext.analysis.annotate import drafting
from logitext.classifying.run import Options
from logitext.classifying.values import check_given
from logitext.errors import InputError
from logitext.server.problems import Code, Problem
from logitext.server.settings import is_loopback
from logitext.server.workbench import improving
from logitext.server.workbench.datasets import MOST_BYTES, Dataset, MessageFile
from logitext.server.workbench.improving import Record
from logitext.server.workbench.previews import Basis, Layout
from logitext.server.workbench.routes import PolicyText, reply
from logitext.server.workbench.searching import RowSearch, entry_record
from logitext.server.workbench.tuning import tuning
from logitext.server.workbench.work import Work
from logitext.server.workbench.workspaces import Workspace, Workspaces
from logitext.tables.fields import fields_of
from logitext.tables.label_file import LabelFile
from logitext.tables.labels import labelable
from logitext.tables.rows import ignore
from logitext.tuning.sampling import LEAST_MESSAGES
from logitext.tuning.tuner import BUDGET

_T = TypeVar("_T")

_MOST_ROWS_AT_ONCE = 200
_MOST_BYTES_IN_A_NAME = 200
_RowId = Annotated[int, Field(ge=0)]
_RowIds = Annotated[list[_RowId], Body(embed=True, max_length=_MOST_ROWS_AT_ONCE)]
_FileName = Annotated[str, Body(embed=True, alias="name")]
_Budget = Annotated[int | None, Body(embed=True)]


class DraftRequest(PolicyText):
    name: str
    replace: bool = False


class LabelRequest(BaseModel):
    message: dict[str, str]
    labels: dict[str, StrictBool | str | None]


class EffectRequest(PolicyText):
    ask: bool = False


def local_routes(workspaces: Workspaces, options: Options) -> APIRouter:
    router = APIRouter(
        prefix="/workbench", include_in_schema=False, dependencies=[Depends(_require_this_machine)]
    )
    Named = Annotated[Workspace, Depends(workspaces.named)]  # noqa: N806

    @router.post("/policies", status_code=204)
    async def draft_policy(request: DraftRequest) -> None:
        """Begin a policy from plain text. It is neither a file nor served until it is saved."""
        name = _file_name(f"{request.name.removesuffix('.lt')}.lt")
        workspace = await workspaces.new(name, replace=request.replace)
        workspace.first_text = request.text

        async def draft(work: Work[Record]) -> Record:
            found = await drafting.aannotate(request.text, progress=work.report, **options)
            workspace.first_text = found.text
            return {"text": found.text}

        workspace.works["drafting"] = Work(draft)

    @router.put("/policies/{name}/upload", status_code=204)
    async def upload(
        workspace: Named, http: Request, file: str, size: int, at: Annotated[int, Query(ge=0)]
    ) -> None:
        """Take a file of messages, in pieces that are each within the limit of a body."""
        name, doc, piece = _file_name(file), workspace.served().doc, await http.body()
        if max(size, at + len(piece)) > MOST_BYTES:
            raise Problem(Code.TOO_LARGE, f"{name} is over the limit of {MOST_BYTES // 2**20} MiB")
        if at == 0:
            workspace.uploads = {(name, size): bytearray()}
        if (content := workspace.uploads.get((name, size))) is None or at != len(content):
            raise Problem(Code.CONFLICT, "another upload came between the pieces; open it again")
        content += piece
        if len(content) >= size:
            workspace.uploads = {}
            await workspace.open(await asyncio.to_thread(MessageFile.of_upload, name, content, doc))

    @router.put("/policies/{name}/columns", status_code=204)
    async def choose_columns(workspace: Named, chosen: dict[str, str]) -> None:
        await workspace.open(replace(_opened(workspace.file), chosen=chosen))

    @router.post("/policies/{name}/messages", status_code=204)
    async def judge_messages(workspace: Named) -> None:
        """Judge the rows by the saved policy, from where an earlier run on that version ended."""
        if not workspace.is_current():
            await workspace.open(_opened(workspace.file))
        if not workspace.is_busy("messages"):
            workspace.works["messages"] = Work(partial(_dataset(workspace).judge, options))

    @router.get("/policies/{name}/messages")
    async def show_messages(workspace: Named) -> Response:
        if workspace.file and not workspace.dataset and workspace.policy.is_served:
            await workspace.open(workspace.file)
        file = workspace.dataset and _summary(workspace)
        return reply({"work": workspace.progress("messages"), "file": file})

    @router.post("/policies/{name}/search")
    async def search_rows(workspace: Named, search: RowSearch) -> Response:
        return JSONResponse(await asyncio.to_thread(search.ids, _dataset(workspace)))

    @router.post("/policies/{name}/rows")
    async def show_rows(workspace: Named, ids: _RowIds) -> Response:
        entries = _dataset(workspace).entries
        return reply([entry_record(entries[id]) for id in ids if id < len(entries)])

    @router.put("/policies/{name}/label-file", status_code=204)
    async def name_label_file(workspace: Named, chosen: _FileName) -> None:
        """Choose the file, beside the policy, that labels are kept in, and take in those it has."""
        dataset, file = _dataset(workspace), workspace.label_file
        if not file or file.path.name != chosen:  # That of the settings may lie elsewhere.
            file = LabelFile(workspace.policy.path.with_name(_file_name(chosen)))
        file.read(dataset.doc, ignore)  # to refuse one that does not suit the policy
        dataset.take_labels(file)
        workspace.label_file = file

    @router.put("/policies/{name}/labels", status_code=204)
    async def label(workspace: Named, request: LabelRequest) -> None:
        """Set or clear these of a message's labels, and no others. It is on disk by the reply."""
        dataset, file = _dataset(workspace), workspace.label_file
        if file is None:
            raise Problem(Code.CONFLICT, "name a file for the labels first")
        for name in request.labels.keys() - labelable(dataset.doc):
            raise InputError(f"`{name}` is neither an output nor a clause that is true or false")
        check_given(dataset.doc, {n: v for n, v in request.labels.items() if v is not None})
        dataset.label(file, request.message, request.labels)

    @router.get("/policies/{name}/scores")
    async def show_scores(workspace: Named) -> Response:
        return reply(await asyncio.to_thread(improving.scores, _dataset(workspace), options))

    @router.post("/policies/{name}/effect", status_code=204)
    async def begin_effect(workspace: Named, request: EffectRequest) -> None:
        policy, dataset = workspace.policy, _scored(workspace)
        draft = await asyncio.to_thread(policy.draft, request.text)
        run = partial(improving.effect, dataset, draft.doc, request.ask, tuned(workspace))
        await begin(workspace, "effect", run, Basis.of(draft, policy))

    @router.post("/policies/{name}/rewordings", status_code=204)
    async def begin_rewordings(workspace: Named) -> None:
        run = partial(improving.rewordings, _scored(workspace), tuned(workspace))
        await workspace.stop("messages", "rewording began")
        await begin(workspace, "rewordings", run)

    @router.post("/policies/{name}/tuning", status_code=204)
    async def begin_tuning(workspace: Named, budget: _Budget = None) -> None:
        if options.get("tuning") is False:
            raise InputError("this server ignores tunings; start it without --no-tuning")
        dataset = _current(workspace)
        if not budget or any(entry.is_labelled for entry in dataset.entries):
            _scored(workspace)
        run = partial(tuning, dataset, workspace.policy, budget, options)
        await workspace.stop("messages", "tuning began")
        await begin(workspace, "tuning", run)

    @router.get("/policies/{name}/{kind}")
    async def show_work(
        workspace: Named, kind: Literal["drafting", "effect", "rewordings", "tuning"]
    ) -> Response:
        work = workspace.works.get(kind)
        return reply({"work": workspace.progress(kind), "result": work and work.result})

    async def begin(
        workspace: Workspace,
        kind: str,
        run: Callable[[Work[Record]], Awaitable[Record]],
        basis: Basis | None = None,
    ) -> None:
        """Its result says what it was made from: by default, what is served when it ends."""
        policy, dataset = workspace.policy, _dataset(workspace)

        async def with_basis(work: Work[Record]) -> Record:
            found = {"labelling": dataset.labelling, **await run(work)}
            version = policy.version if policy.version.doc.digest == dataset.doc.digest else None
            return found | {"basis": basis or Basis.of(version or dataset.version, policy)}

        await workspace.stop(kind)
        workspace.works[kind] = Work(with_basis)

    def tuned(workspace: Workspace) -> Options:
        """The file's tuning, and not the version's, as only that knows which clauses it is for."""
        return {**options, "tuning": workspace.policy.tuning_choice()}

    return router


async def _require_this_machine(http: Request) -> None:
    """Someone else's ASGI server may have bound the app more widely than the settings say."""
    if not (http.client and is_loopback(http.client.host)):
        raise Problem(Code.FORBIDDEN, "only this machine may read and write files here")


def _file_name(name: str) -> str:
    is_plain = name.isprintable() and name[:1] not in ". " and not set(name) & set("/\\:")
    if not is_plain or len(name.encode()) > _MOST_BYTES_IN_A_NAME:
        raise InputError("give a file's name alone, with no folder and no dot at its start")
    return name


def _opened(part: _T | None) -> _T:
    if part is None:
        raise Problem(Code.NOT_FOUND, "no file of messages is open; open one under Messages")
    return part


def _dataset(workspace: Workspace) -> Dataset:
    """With the labels as they are on disk now."""
    dataset, labels = _opened(workspace.dataset), workspace.label_file
    if labels and labels.has_changed:
        dataset.take_labels(labels)
    return dataset


def _current(workspace: Workspace) -> Dataset:
    dataset = _dataset(workspace)
    if not workspace.is_current():
        raise Problem(Code.CONFLICT, "the policy has changed; judge the messages again first")
    return dataset


def _scored(workspace: Workspace) -> Dataset:
    dataset = _current(workspace)
    if not any(entry.verdict and entry.is_labelled for entry in dataset.entries):
        raise Problem(Code.CONFLICT, "no labelled row has been judged yet")
    return dataset


def _summary(workspace: Workspace) -> Record:
    file, dataset, labels = _opened(workspace.file), _dataset(workspace), workspace.label_file
    entries, sample = dataset.entries, file.table.sample
    return {
        "id": dataset.id,
        "revision": dataset.revision,
        "labelling": dataset.labelling,
        "source": file.id,
        "name": file.table.name,
        "columns": [each.path for each in fields_of(file.table.columns, sample)],
        "chosen": file.chosen,
        "notes": list(dict.fromkeys(dataset.notes + dataset.label_faults[:1])),
        "problem": dataset.problem,
        "layout": Layout.of(dataset.version, workspace.policy),
        "labelable": labelable(dataset.doc),
        "size": len(entries),
        "judged": sum(entry.verdict is not None for entry in entries),
        "labelled": sum(entry.is_labelled for entry in entries),
        "is_remote": any(tier.model.remote for tier in workspace.policy.model.tiers),
        "is_tuning": workspace.is_busy("tuning"),
        "budget": {"least": LEAST_MESSAGES, "usual": BUDGET},
        "label_file": labels and labels.path.name,
    }
