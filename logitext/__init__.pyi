from .analysis.annotate.drafting import Draft, aannotate, annotate
from .analysis.diff import Diff, adiff, diff
from .analysis.lint import lint
from .analysis.lint.findings import Finding, LintReport
from .analysis.prove import Proof, aprove, prove
from .analysis.regions import Regions, aregions, regions
from .analysis.rewording import Rewording, Rewordings
from .analysis.testing import Assessment
from .api.checking import acheck, check
from .api.classifying import Classification, aclassify, classify
from .api.scoring import areword, atest, atune, reword, test, tune
from .classifying.explanation import explain
from .classifying.labelled import teaching_order
from .classifying.verdict import Passage, Verdict
from .coverage.report import Report
from .coverage.stream import Cover
from .errors import (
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
from .language.diagnostics import Diagnostic, DocumentError
from .language.document import Document
from .language.loading import load, parse
from .models.budget import Usage
from .models.function import FunctionModel
from .models.interface import Attempt, Brief, Cascade, Model, Question, Reading, Unknown
from .models.learnt.heads import Guarantee
from .models.local import LocalModel
from .models.remote import OpenAIModel
from .models.tuning import Tuning
from .monitor.monitor import Monitor
from .monitor.suites import Conversation
from .monitor.turns import Turn
from .reports.diagram import draw
from .reports.suites.variants import variants
from .solver.result import Result
from .tuning.tuner import Tuned

__all__ = [
    "Assessment",
    "Attempt",
    "Brief",
    "Cascade",
    "Classification",
    "Conversation",
    "Cover",
    "Diagnostic",
    "Diff",
    "Document",
    "DocumentError",
    "Draft",
    "Finding",
    "FunctionModel",
    "Guarantee",
    "IncompleteCover",
    "InputError",
    "LintReport",
    "LocalModel",
    "LogitextError",
    "MissingExtra",
    "Model",
    "ModelError",
    "Monitor",
    "NoValue",
    "OpenAIModel",
    "Passage",
    "Proof",
    "Question",
    "Reading",
    "Regions",
    "Report",
    "Result",
    "Rewording",
    "Rewordings",
    "StaleTuning",
    "StoreError",
    "Tuned",
    "Tuning",
    "Turn",
    "Unknown",
    "Unsatisfiable",
    "Usage",
    "Verdict",
    "aannotate",
    "acheck",
    "aclassify",
    "adiff",
    "annotate",
    "aprove",
    "aregions",
    "areword",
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
    "reword",
    "teaching_order",
    "test",
    "tune",
    "variants",
]
