"""A rules file's YAML, read as a person meant it: `12:30`, `1.10` and `[How much?]` are text.

That takes YAML 1.2, and the parser with which `judgekit rules` rewrites the file.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from judgekit.rubric.source import RubricSource
from judgekit.samples.yaml_files import TAG, NotYaml


class _AsTyped(SafeConstructor):
    def text(self, node: Any) -> str:
        """JSON writes an emoji as two escapes."""
        halves = str(self.construct_scalar(node)).encode("utf-16", "surrogatepass")
        return halves.decode("utf-16", "replace")

    def number(self, node: Any) -> Any:
        with suppress(ValueError):
            if str(number := json.loads(node.value)) == node.value:
                return number
        return node.value


for _kind in ("str", "timestamp", "value"):
    _AsTyped.add_constructor(TAG + _kind, _AsTyped.text)
for _kind in ("int", "float"):
    _AsTyped.add_constructor(TAG + _kind, _AsTyped.number)


def _reader() -> YAML:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _AsTyped
    return reader


def tokens(text: str) -> Iterator[Any]:
    yield from _reader().scan(text)


def tree(text: str) -> Any:
    """With its keys in lower case, a bare list under `rules`, and no empty item among those."""
    root = _reader().compose(text)
    if isinstance(root, SequenceNode):
        key = ScalarNode(f"{TAG}str", "rules", root.start_mark)
        root = MappingNode(f"{TAG}map", [(key, root)], root.start_mark)
    for key, value in root.value if isinstance(root, MappingNode) else ():
        if isinstance(key, ScalarNode):
            key.value = key.value.casefold()
        if key.value == "rules" and isinstance(value, SequenceNode):
            value.value = [item for item in value.value if item.tag != f"{TAG}null"]
    return root


class RulesSource(RubricSource):
    def _tree(self) -> Any:
        return tree(self.front)

    def _loaded(self) -> Any:
        try:
            root = self._tree()
            return root and _reader().constructor.construct_document(root)
        except (YAMLError, RecursionError) as error:
            raise self._not_yaml(NotYaml(error, self.front)) from error
