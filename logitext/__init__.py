"""Policies as prose with explicit logic: a model judges the clauses, and Z3 does the rest."""

from logitext.analysis.testing import Assessment
from logitext.analysis.tuning import Tuned
from logitext.api import acheck, aclassify, atest, atune, check, classify, test, tune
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
    "Cover",
    "Diagnostic",
    "Document",
    "DocumentError",
    "FunctionModel",
    "IncompleteCover",
    "InputError",
    "LocalModel",
    "LogitextError",
    "MissingExtra",
    "Model",
    "ModelError",
    "NoValue",
    "OpenAIModel",
    "Question",
    "Reading",
    "Report",
    "Result",
    "StaleTuning",
    "StoreError",
    "Tuned",
    "Tuning",
    "Unknown",
    "Unsatisfiable",
    "Usage",
    "Verdict",
    "acheck",
    "aclassify",
    "atest",
    "atune",
    "check",
    "classify",
    "explain",
    "load",
    "parse",
    "test",
    "tune",
]
