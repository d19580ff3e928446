"""The experiments. Each module says which `series` to measure, and how to `report` their rows.

`report` yields the experiment's section of the docs, and is only called when some rows are saved.
"""

from importlib import import_module
from pkgutil import iter_modules

EXPERIMENTS = {
    module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}")
    for module in iter_modules(__path__)
}
