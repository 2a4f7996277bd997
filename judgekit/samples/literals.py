"""Lists and objects that were printed into a cell: as JSON, by Python or by numpy."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from judgekit.errors import InputError
from judgekit.samples.records import plain

# Past this, reading a cell as a Python literal takes too much memory.
_MAX_LITERAL = 2**20
_TOKEN = re.compile(
    r"""(?P<value>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?\d[\d.]*+(?:e[-+]?\d+)?
                  |True|False|None|nan)
      | (?P<skip>\s+|,\s*dtype=[^()]{1,20}(?=\)))
      | (?P<call>(?:array|list|np\.\w+)\()
      | (?P<open>[\[{(]) | (?P<close>[\]})]) | (?P<mark>[,:]) | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)


def decoded(value: Any) -> Any:
    """The list or object that a text spells out, within the limits on a row; else `value`."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    with suppress(InputError, ValueError, RecursionError):
        return plain(json.loads(value, strict=False))
    with suppress(InputError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        found = ast.literal_eval(_as_python(value)) if len(value) < _MAX_LITERAL else value
        return plain(found) if isinstance(found, list | dict) else value
    return value


def _as_python(text: str) -> str:
    """numpy prints no commas, and Python would fuse the strings of `['a' 'b']` into one."""
    tokens: list[str] = []
    after_value = False
    for token in _TOKEN.finditer(text):
        if (kind := token.lastgroup) == "other":
            raise ValueError("not a literal")
        if kind != "skip":
            tokens += [","] * (after_value and kind in ("value", "call", "open"))
            tokens.append("(" if kind == "call" else "None" if token[0] == "nan" else token[0])
            after_value = kind in ("value", "close")
    return "".join(tokens)
