"""Everything that Logitext raises on purpose. Each message names the cause in the user's terms."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple


class LogitextError(Exception):
    """The base of all our errors."""


class InputError(LogitextError, ValueError):
    """An argument, a value or a file that the user must mend."""


class Advice(NamedTuple):
    """A setting that would let a table be read. Each interface words it in its own way."""

    setting: Literal["column", "label", "format", "encoding", "sheet"]
    value: str
    variable: str = ""
    """The variable that a column is wanted for, or the output that labels are wanted for."""
    choices: str = ""
    """The values to choose from, in words."""


class SettingNeeded(InputError):
    """A table that cannot be read without a setting. As a string, it is worded for Python."""

    def __init__(self, cause: str, advice: Advice) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice

    def __str__(self) -> str:
        setting, value, variable, _ = self.advice
        if not variable:  # Python reads such files with pandas, and has no keywords for them.
            return self.cause
        return self.advising(f'pass {setting}s={{"{variable}": "{value}"}}')

    def for_command_line(self) -> str:
        setting, value, variable, _ = self.advice
        if not variable:
            return f"{self.cause}, or pass --{setting} {value}"
        return self.advising(f"pass --{setting} {variable}={value}")

    def for_request(self) -> str:
        """Return the error for a client that sends its rows as JSON, and so can rename a key."""
        if self.advice.setting != "column":
            return str(self)
        return self.advising(f"give it under the key `{self.advice.variable}`")

    def advising(self, action: str) -> str:
        """The cause, then what the user should do, then any values to choose from."""
        choices = f", choosing from {self.advice.choices}" if self.advice.choices else ""
        return f"{self.cause}; {action}{choices}"


class ModelError(LogitextError):
    """The model can answer nothing at all: a bad key, an empty account, a dead server."""


class StoreError(LogitextError):
    """The store of answers cannot be opened or written."""


class NoValue(LogitextError):
    """A result was asked for a value that it does not have."""


class Unsatisfiable(LogitextError):
    """The logic rules out everything that a cover was asked for."""


class MissingExtra(LogitextError, ImportError):
    """An optional part of Logitext is not installed."""


class IncompleteCover(UserWarning):
    """A cover ended with targets that have no message."""


class StaleTuning(UserWarning):
    """Part of a tuning no longer holds, as the policy, the model or the stream has changed."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{purpose} needs the `{extra}` extra (`{error.name}` is missing); install it with: "
            f'{shlex.quote(sys.executable)} -m pip install --prefer-binary "logitext[{extra}]"'
        ) from error
