"""How a row was read, and the one line that says so for a whole run."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from judgekit.samples.fields import REPLY_FIELDS, Fields, is_blank, listed, normal
from judgekit.samples.model import Sample
from judgekit.samples.tools import tools_in

_PARTS = {
    "prompt": ("conversation_context", "messages", "prompt"),
    "response": REPLY_FIELDS,
    "persona": ("persona",),
    "context": ("context",),
    "label": ("label",),
}
_PART_OF = {field: part for part, fields in _PARTS.items() for field in fields}
_ALWAYS_SAID = ("prompt", "response", "context", "label")
_MOST_COLUMNS = 200


@dataclass(frozen=True)
class Layout:
    formats: tuple[str, ...] = ()
    taken: tuple[tuple[str, str], ...] = ()
    """Each part of the sample, with a column that it came from."""
    others: tuple[str, ...] = ()
    """The columns that became no part of it."""

    def __or__(self, other: "Layout") -> "Layout":
        """What two rows have between them."""
        if other == self:
            return self
        return Layout(
            tuple(dict.fromkeys(self.formats + other.formats)),
            tuple(dict.fromkeys(self.taken + other.taken))[:_MOST_COLUMNS],
            tuple(dict.fromkeys(self.others + other.others))[:_MOST_COLUMNS],
        )

    def describe(self, shown: Collection[str] | None = None, given: Collection[str] = ()) -> str:
        """`shown` names what the rubrics take, such as `context`. `given` names the variables."""
        heading = "Other columns" if shown is None else "Not shown to the judge"
        shown = {*_PARTS, "tools"} if shown is None else shown
        parts, used, unseen = [], set(), []
        for part in (*_PARTS, "tools"):
            columns = [column for name, column in self.taken if name == part]
            if part in given:
                parts.append(f"{part} from --var")
            elif columns and part in ("prompt", "response", "label", *shown):
                parts.append(f"{part} from {listed(columns)}")
                used.update(columns)
            elif part in _ALWAYS_SAID:
                parts.append(f"no {part}")
            unseen += [column for column in columns if column not in used]
        shown = set(shown).difference(given)
        if inputs := [column for column in self.others if column in shown]:
            parts.append(f"rubric inputs from {listed(inputs)}")
        unseen += [column for column in self.others if column not in shown]
        left_out = f" {heading}: {listed(dict.fromkeys(unseen))}." if unseen else ""
        return f"Read as {', '.join(self.formats)}: {'; '.join(parts)}.{left_out}"


def layout_of(row: Fields, sample: Sample, formats: Iterable[str]) -> Layout:
    extra = sample.extra
    found: dict[str, list[str]] = {part: [] for part in _PARTS}

    def columns(field: str) -> list[str]:
        given = row.get(field) not in (None, [], "") and field not in extra
        return row.origins.get(field, field).split(" + ") if given else []

    for field, part in _PART_OF.items():
        if field in row:
            found[part] += columns(field)
    if sample.prompt:
        found["prompt"] = found["prompt"] or found["response"]
    found["response"] = found["response"] or columns("messages")
    if sample.persona:
        found["persona"] = found["persona"] or columns("system") or found["prompt"][:1]
    has_raters = isinstance(extra.get("raw_label"), list)
    is_labelled = has_raters or sample.label is not None
    found["label"] = found["label"] or columns("chosen") if is_labelled else []
    found["tools"] = [row.origins.get(name, name) for name in tools_in(row)[:1] if name]
    paths = [path for origin in row.origins.values() for path in origin.split(" + ")]
    used = {normal(name) for path in paths for name in (path, path.partition(".")[0])}
    used.update(map(normal, (*found["tools"], "tools" * bool(found["tools"]))))
    used.add("raw_label" * has_raters)
    taken = {column for names in found.values() for column in names}
    used.update(normal(name) for name, origin in row.origins.items() if origin in taken)
    others = [n for n, value in extra.items() if not is_blank(value) and normal(n) not in used]
    return Layout(
        tuple(dict.fromkeys(filter(None, (*formats, *row.formats)))),
        tuple((part, column) for part, names in found.items() for column in names),
        tuple(row.origins.get("label", "label") if n == "raw_label" else n for n in others),
    )
