"""Policies as prose with explicit logic: a model judges the clauses, and Z3 does the rest."""

from logitext.analysis.diff.report import Diff
from logitext.analysis.lint.findings import Finding, Findings
from logitext.analysis.prove import Proof
from logitext.analysis.regions.report import Regions
from logitext.analysis.testing import Assessment
from logitext.analysis.tuning import Tuned
from logitext.api import (
    acheck,
    aclassify,
    adiff,
    aprove,
    aregions,
    atest,
    atune,
    check,
    classify,
    diff,
    lint,
    prove,
    regions,
    test,
    tune,
)
from logitext.errors import (
    IncompleteCover,
    InputError,
    LogitextError,
    MissingExtra,
    ModelError,
    NoValue,
    StaleTuning,
    StoreError,
    Unsatisfiable,
)
from logitext.formats.diagram import draw
from logitext.language.diagnostics import Diagnostic, DocumentError
from logitext.language.document import Document
from logitext.language.loading import load, parse
from logitext.models.budget import Usage
from logitext.models.function import FunctionModel
from logitext.models.interface import Attempt, Brief, Model, Question, Reading, Unknown
from logitext.models.local import LocalModel
from logitext.models.remote import OpenAIModel
from logitext.models.tuning import Tuning
from logitext.solver.classify import Classification
from logitext.solver.conversations.cover import Conversation
from logitext.solver.conversations.monitor import Monitor
from logitext.solver.conversations.turn import Turn
from logitext.solver.coverage.cover import Cover
from logitext.solver.coverage.report import Report
from logitext.solver.explanation import explain
from logitext.solver.result import Result
from logitext.solver.verdict import Verdict

__all__ = [
    "Assessment",
    "Attempt",
    "Brief",
    "Classification",
    "Conversation",
    "Cover",
    "Diagnostic",
    "Diff",
    "Document",
    "DocumentError",
    "Finding",
    "Findings",
    "FunctionModel",
    "IncompleteCover",
    "InputError",
    "LocalModel",
    "LogitextError",
    "MissingExtra",
    "Model",
    "ModelError",
    "Monitor",
    "NoValue",
    "OpenAIModel",
    "Proof",
    "Question",
    "Reading",
    "Regions",
    "Report",
    "Result",
    "StaleTuning",
    "StoreError",
    "Tuned",
    "Tuning",
    "Turn",
    "Unknown",
    "Unsatisfiable",
    "Usage",
    "Verdict",
    "acheck",
    "aclassify",
    "adiff",
    "aprove",
    "aregions",
    "atest",
    "atune",
    "check",
    "classify",
    "diff",
    "draw",
    "explain",
    "lint",
    "load",
    "parse",
    "prove",
    "regions",
    "test",
    "tune",
]
