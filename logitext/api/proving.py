"""`lint` and `prove`: what holds of a policy whatever the messages say."""

import os
from typing import Unpack

from logitext.analysis import lint as linting
from logitext.analysis import prove as proving
from logitext.analysis.lint.findings import LintReport
from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.loading import resolve_again, resolve_file, resolve_text
from logitext.solver.run import Options, Run
from logitext.solver.synchronous import wait_for


def lint(
    policy: Document | str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    name: str = "<policy>",
    folder: str | os.PathLike[str] | None = None,
) -> LintReport:
    """Find mistakes, dead rules and broken goals in a document or a file. No model is asked.

    A policy that is in no file is passed as `text`, with `name` and `folder` as for `parse`. Its
    mistakes are findings like any other, and whatever does not depend on one is still checked.
    """
    if policy is None and text is not None:
        return linting.lint(resolve_text(text, name, folder))
    if text is None and isinstance(policy, Document):
        return linting.lint(resolve_again(policy.source, policy.used))
    if text is None and isinstance(policy, str | os.PathLike) and "\n" not in str(policy):
        return linting.lint(resolve_file(policy))
    raise InputError("`lint` takes a document or a path, or else the policy's words as `text=`")


def prove(
    doc: Document,
    goal: str,
    *,
    english: bool | None = None,
    write: bool = False,
    **options: Unpack[Options],
) -> proving.Proof:
    """Prove that a goal holds of every message or conversation, or find one that breaks it.

    A goal in English (guessed, unless `english` says) is put as a formula by the writer, and the
    answer is about that formula. With `write`, a counterexample comes with real messages.
    """
    return wait_for(aprove(doc, goal, english=english, write=write, **options))


async def aprove(
    doc: Document,
    goal: str,
    *,
    english: bool | None = None,
    write: bool = False,
    **options: Unpack[Options],
) -> proving.Proof:
    """`prove` for `await`."""
    return await proving.prove(doc, goal, Run(options), english=english, write=write)
