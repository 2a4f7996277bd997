"""The YAML that users write: a persona, a rubric's front matter or a config."""

import re
from typing import Any

import yaml

from judgekit.samples.records import MAX_DEPTH, TOO_DEEP

TAG = "tag:yaml.org,2002:"


class NotYaml(ValueError):
    """A parser's error as a line and a problem, with advice if the text holds a common slip."""

    def __init__(self, error: Exception, text: str) -> None:
        mark, problem = getattr(error, "problem_mark", None), str(getattr(error, "problem", error))
        slips = {
            ". Indent with spaces, not tabs": r"'\t'" in problem or "\n\t" in text,
            ". Remove the Markdown fence": text.lstrip().startswith("```"),
            ". Replace its no-break spaces with plain ones": re.search("[-:]\xa0", text),
        }
        self.problem = problem + next((advice for advice, found in slips.items() if found), "")
        self.line: int = mark.line + 1 if mark else 1
        super().__init__(f"line {self.line}: {self.problem}")


class Loader(yaml.SafeLoader):
    """A date stays text. A key that is given twice is refused, since one value would be lost."""

    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH + 1:  # Reading slows down with every level.
            raise yaml.MarkedYAMLError(problem=TOO_DEEP, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"`{key.value}` is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    @classmethod
    def keep_as_typed(cls, *kinds: str) -> None:
        for kind in kinds:
            cls.add_constructor(TAG + kind, lambda _, node: node.value)


Loader.keep_as_typed("timestamp")


def load_yaml(text: str, loader: type[Loader] = Loader) -> Any:
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        raise NotYaml(error, text) from error
