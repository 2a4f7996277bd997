"""Tells a results file from the other files that a report can be made of."""

import json
from pathlib import Path

from judgekit.errors import InputError
from judgekit.files import PathLike, open_text, read_text


def stored_keys(path: PathLike) -> set[str]:
    """The keys of a file's first JSON object, on one line or many. Its reader names any fault."""
    try:
        if not Path(path).is_file():
            return set()  # A pipe can be read only once.
        with open_text(path) as lines:
            first = next((line for line in lines if line.strip()), "")
        value = json.loads(read_text(path) if first.strip() == "{" else first)
    except (InputError, OSError, ValueError):
        return set()
    return set(value) if isinstance(value, dict) else set()
