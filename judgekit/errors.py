"""The errors that judgekit raises on purpose. Their messages are written for the user."""

import re
from collections.abc import Sequence
from typing import Any

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Control characters spelled out, so that a quoted id or field name cannot drive a terminal."""
    return CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


class JudgekitError(Exception):
    """Base of every error that is not a bug.

    A message names an option by its flag. The keyword has the same name: `--max-cost` is
    `max_cost`. Only `--var` is `variables`, and `--map` is `columns`.
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*(printable(arg) if isinstance(arg, str) else arg for arg in args))


class InputError(JudgekitError):
    """A call, file, row or rubric is wrong, and will stay wrong until the user changes it."""


class RunStopped(JudgekitError):
    """The run cannot go on now: a bad key, a dead server, a spent quota or budget, a full disk.

    Finished work is in the store, and the same call continues from there.
    """

    results: Sequence[Any] = ()
    """From `score` or `compare`: a result for every row, with `not_run` for those not reached."""
