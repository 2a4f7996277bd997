"""Personas: text, Markdown with front matter, YAML and JSON with `never` rules, or a card."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from judgekit.errors import InputError
from judgekit.files import PathLike, read_text
from judgekit.samples.character_cards import card_fields
from judgekit.samples.fields import is_blank, normal
from judgekit.samples.literals import decoded
from judgekit.samples.never import NeverRule, parse_rules
from judgekit.samples.records import TOO_DEEP, plain
from judgekit.samples.yaml_files import Loader, NotYaml, load_yaml
from judgekit.values import Value

MAX_PERSONA_BYTES = 2**20

_FRONT_MATTER = re.compile(r"\s*---+[ \t]*\n(.*?\n)(?:---+|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_NEVER_LINE = re.compile(r"^[ \t]*[\"']?never[\"']?[ \t]*[:=\uff1a]", re.MULTILINE | re.IGNORECASE)
# Rules that lost their `---`, or stand below a title. Prose has "Never:" with a capital.
_STRAY_RULES = re.compile(r"^never:[ \t]*(?:\[|\n[ \t]*- )", re.MULTILINE)
_NEARLY_NEVER = re.compile(r"(?!never$)n[evr]{3,5}s?")
_RULES_KEY = re.compile(r"\bn[evr]{3,5}s?[\"']?[ \t]*[:=\uff1a]", re.IGNORECASE)
FILE_NAME_PATTERN = re.compile(r"@?\S+\.(?:md|txt|ya?ml|json)", re.IGNORECASE)
_FENCED = re.compile(r"\A\s*```\w*[ \t]*(\n.*\n)```\s*\Z", re.DOTALL)
# YAML takes only plain spaces here, where editors and web pages put tabs and no-break spaces.
_LAYOUT = re.compile(r"^[ \t\xa0]*(?:-\xa0)?|(?<=[:,])\xa0", re.MULTILINE)
_LISTS_OF_RULES = ("never", "words", "phrases")
_BODY_KEYS = ("text", "persona", "persona_definition")


class Persona(Value):
    text: str
    """What the judge reads, with the `never` rules stated in words."""
    never: tuple[NeverRule, ...] = ()


class _PersonaRule(NeverRule):
    """A rule that a row has only through its persona, and loses with it. It equals a plain one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NeverRule) and dict(self) == dict(other)

    def __hash__(self) -> int:
        return hash(NeverRule.model_construct(**dict(self)))


def parse_persona(value: str | Mapping[str, Any] | Persona) -> Persona:
    """A persona from its text, a character card, or `never` rules and any other fields."""
    if isinstance(value, Persona):
        return with_rules(value, ())
    if isinstance(value, str):
        return _from_text(plain(value))
    fields = plain(value)
    if isinstance(fields.get("persona"), dict) and fields.keys() <= {"persona", "text"}:
        fields = fields.pop("persona") | fields
    return _from_fields(card_fields(fields) or fields)


def load_persona(path: PathLike) -> Persona:
    """A persona from a YAML, JSON, Markdown or text file."""
    if Path(path).is_file() and Path(path).stat().st_size > MAX_PERSONA_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB for a persona.")
    text = read_text(path)
    try:
        persona = parse_persona(_document(text, Path(path).suffix.lower()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not persona.text:
        raise InputError(f"{path} is empty. Describe the persona in it.")
    return persona


def with_rules(persona: Persona, rules: Iterable[NeverRule]) -> Persona:
    """The persona with these rules too, and with each of its rules stated once in its text."""
    never = tuple(dict.fromkeys((*persona.never, *rules)))
    unstated = [f"- {rule.description}" for rule in never if rule.description not in persona.text]
    text = "\n\n".join(filter(None, (persona.text, "\n".join(unstated))))
    return Persona(text=text, never=never)


def unstated(text: str, rules: Iterable[NeverRule]) -> str:
    """A persona's text without the lines that `with_rules` adds, which code checks anyway."""
    stated = {f"- {rule.description}" for rule in rules}
    return "\n".join(line for line in text.splitlines() if line not in stated).strip()


def row_persona(persona: Persona, own: tuple[NeverRule, ...]) -> Persona:
    """A row's persona, with the rules of the row's `never` field."""
    if not (persona.never or own):
        return persona
    marked = (rule if rule in own else _PersonaRule(**dict(rule)) for rule in persona.never)
    return with_rules(persona.replace(never=tuple(marked)), own)


def own_rules(rules: Iterable[NeverRule] | None) -> list[NeverRule]:
    """Those of a row's rules that hold under any persona."""
    return [rule for rule in rules or () if not isinstance(rule, _PersonaRule)]


def _from_fields(fields: dict[str, Any]) -> Persona:
    """Whatever looks like a rule either becomes one or is refused."""
    rules, body, described = list[NeverRule](), [], {}
    for key, value in fields.items():
        if normal(key) == "never":
            rules += parse_rules(value)
        elif normal(key) in _BODY_KEYS and isinstance(value, str):
            body.append(value.strip())
        else:
            described[key] = value
    _check_no_rules(described)
    parts = ("\n".join(_lines(described)), *body)
    return with_rules(Persona(text="\n\n".join(filter(None, parts))), rules)


def _check_no_rules(value: Any, under: str = "") -> None:
    """Misspelt or misplaced, rules would be shown to the judge but never checked."""
    for item in value if isinstance(value, list) else ():
        _check_no_rules(item, under)
    for key, item in value.items() if isinstance(value, dict) else ():
        if normal(key) == "never":
            raise InputError(
                f"the persona has 'never' under '{under}', where no rule is checked. Move it to "
                "the top level, or rename it if it is only a description."
            )
        if isinstance(item, dict | list) and _NEARLY_NEVER.fullmatch(normal(key)):
            raise InputError(f"the persona has '{key}'. Did you mean 'never'?")
        _check_no_rules(item, key)


@lru_cache(maxsize=16)
def _from_text(text: str) -> Persona:
    """Text that holds rules is read as a file of it would be. Any other is kept to the letter."""
    if FILE_NAME_PATTERN.fullmatch(text):
        raise InputError(
            f'the persona is the text "{text}", and not what that file holds. To read the file, '
            f"pass --var persona=@{text.removeprefix('@')}."
        )
    if isinstance(fields := decoded(text), dict) and "never" in map(normal, fields):
        return parse_persona(fields)
    if not _RULES_KEY.search(text):
        return Persona(text=text)
    document = _document(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), ".md")
    return Persona(text=text) if isinstance(document, str) else parse_persona(document)


def _document(text: str, suffix: str) -> str | Mapping[str, Any]:
    if suffix in (".yaml", ".yml", ".json"):
        text = _FENCED.sub(r"\1", text)
        document = _json(text) if suffix == ".json" and text.strip() else _yaml(text)
        if document is not None and not isinstance(document, str | dict):
            raise InputError("a persona must be text, or fields such as 'name' and 'never'.")
        if isinstance(document, str) and _NEVER_LINE.search(text):
            raise InputError("'never' needs a colon and a space after it.")
        return document or ""
    # Two rules with prose between them are not front matter.
    front = _FRONT_MATTER.match(text)
    if front and (re.search(r"(?m)^[\w-]+:", front[1]) or _NEVER_LINE.search(front[1])):
        # The blank lines keep line numbers true in errors.
        fields = _yaml("\n" * text.count("\n", 0, front.start(1)) + front[1])
        if isinstance(fields, dict):
            body = f"{fields.get('text') or ''}\n\n{text[front.end() :].strip()}"
            return fields | {"text": body}
    is_opened = text.lstrip().startswith(("---", "+++", "\N{EM DASH}"))
    stray = _NEVER_LINE.search(front[1] if front else text) if is_opened else None
    if stray or _STRAY_RULES.search(text):
        raise InputError(
            "'never' is not in valid front matter, so its rules would not be checked. Put the "
            "fields at the top, between two lines of ---, with a space after each colon."
        )
    return text.strip()


class _Loader(Loader):
    """Refuses what would silently drop a rule, and merges that multiply as they nest."""

    def __init__(self, text: str) -> None:
        super().__init__(
            _LAYOUT.sub(lambda found: found[0].expandtabs(4).replace("\xa0", " "), text)
        )

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if "<<" in keys:
            raise InputError("merge keys (<<) are not supported. Write the fields out.")
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and normal(key.value) in _LISTS_OF_RULES:
                _check_lined_up(value)


def _check_lined_up(rules: yaml.Node) -> None:
    """YAML runs an item that is indented too far into the one above, as `delve - emoji`."""
    for item in rules.value if isinstance(rules, yaml.SequenceNode) else ():
        if isinstance(item, yaml.ScalarNode) and not item.style and " - " in item.value:
            first, last = item.start_mark.line + 1, item.end_mark.line + 1
            if first < last:
                raise InputError(f"lines {first} to {last} run together. Indent each rule alike.")


# A number stays as it was typed: YAML would read 9:30 as 570, and 007 as 7.
_Loader.keep_as_typed("int", "float")


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError as error:
        raise InputError(TOO_DEEP) from error
    except ValueError as error:
        raise InputError(
            f"not valid JSON, which has no comments or last commas. {error}."
        ) from error


def _yaml(text: str) -> Any:
    try:
        return load_yaml(text, _Loader)
    except NotYaml as error:
        raise InputError(f"the persona is not valid YAML at {error}.") from error


def _lines(value: Any) -> Iterator[str]:
    """Nested fields as an indented outline."""
    if isinstance(value, dict):
        for key, item in value.items():
            name = key.replace("_", " ")
            name = name[:1].upper() + name[1:]
            if isinstance(item, dict | list):
                yield from [f"{name}:"] * bool(item)
                yield from (f"  {line}" for line in _lines(item))
            elif not is_blank(item):
                yield f"{name}: {next(_lines(item))}"
    elif isinstance(value, list):
        for item in value:
            yield from (("  " if i else "- ") + line for i, line in enumerate(_lines(item)))
    elif isinstance(value, bool):
        yield "yes" if value else "no"
    elif not is_blank(value):
        yield str(value).strip()
