"""The words and the code of compiling: what a judge is asked about a rule, and what comes of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from rapidfuzz import fuzz

from judgekit.messages import Message
from judgekit.rubric.criteria import Criterion, made_id
from judgekit.rubric.expressions import Wording
from judgekit.rubric.outline import Statement
from judgekit.samples.matching import find_word
from judgekit.values import digest

KINDS = ("background", "never", "always", "when")

_TEST = re.compile(r"^\W*(must|never|when)\W*:[\s*]*(.+?)[\s.]*$", re.I | re.MULTILINE)
_NEGATIVE = re.compile(r"(?:not|never|avoid(?= \w+ing\b)|refrain from) ", re.IGNORECASE)
_LEFT_OUT = re.compile(r"(?:leave out|omit|skip|exclude|avoid(?= \w+(?<!ing)\b)) ", re.IGNORECASE)
_QUOTED = re.compile(r"[\"\u201c\u201e\u00ab]\s*(.+?)[\s.,]*[\"\u201d\u201c\u00bb]")
_CLAUSE = re.compile(r"(?:[,;] (?:and|but)|;) ")
_LONGEST_CHECK = 2000
"""A longer sentence is more than a count or some words, and would be slow to match."""
_NUMBERS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905

WORDING = Wording("compile.yaml")


def compile_prompt(statement: Statement) -> tuple[Message, ...]:
    return (*_opening(), Message(role="user", content=WORDING("statement", **statement._asdict())))


def kind_prompt(statement: Statement) -> tuple[Message, ...]:
    """What a model reads for its heads to tell which of `KINDS` a statement is."""
    line = WORDING("kind", line=WORDING("statement", **statement._asdict()))
    return Message(role="system", content=WORDING["kinds"]), Message(role="user", content=line)


def kind_prompt_hash() -> str:
    return digest(*(message.content for message in kind_prompt(Statement("text", "heading"))))


@cache
def _opening() -> tuple[Message, ...]:
    turns = [Message(role="system", content=WORDING["instructions"])]
    for example in WORDING["examples"]:
        turns.append(
            Message(role="user", content=WORDING("statement", **{"heading": ""} | example))
        )
        turns.append(Message(role="assistant", content=example["tests"]))
    return tuple(turns)


def criteria_in(statement: Statement, written: str) -> list[Criterion] | None:
    """The rules that a judge found in a statement, or None if what it wrote cannot be read."""
    tests: list[dict[str, Any]] = []
    for kind, phrase in _TEST.findall(written):
        if kind.casefold() != "when" and phrase.casefold() != "none":
            tests.append({"when": None} | _test(phrase, kind.casefold() == "must", statement.text))
        elif tests and phrase.endswith("?"):
            tests[-1]["when"] = phrase
    tests = [test for index, test in enumerate(tests) if test not in tests[:index]]
    if not tests:
        return [] if re.search(r"^\W*none\b", written, re.IGNORECASE) else None
    if spurned := re.search(WORDING["spurned_word"], statement.text, re.IGNORECASE):
        tests = [{"when": None, "check": {"forbid": _QUOTED.findall(spurned[1])}}]
    texts = _clauses(statement, tests)
    return [
        Criterion(id=made_id(text, *[test] * (texts.count(text) > 1)), text=text, **test)
        for text, test in zip(texts, tests, strict=True)
    ]


def lacks_condition(statement: Statement, kind: str | None, first: Criterion) -> str | None:
    """How to begin a second try at the trigger of the `first` test, if it needs one."""
    if kind != "when" or not (first.want and first.ask):
        return None
    if _has("own_acts", statement.text) and not _has("about_the_reply", first.when or ""):
        return str(WORDING["reply_condition_start"])
    return None if first.when else str(WORDING["condition_start"])


def as_kind(statement: Statement, kind: str | None, tests: Sequence[Criterion]) -> list[Criterion]:
    """A small model's tests, less what the statement gives no ground for."""
    source, (first, *others) = f"{statement.heading} {statement.text}", tests
    is_unconditional = kind == "never" and source.isascii() and not _has("conditions", source)
    if kind == "always" or is_unconditional:
        first = first.replace(when=None)
    if kind in ("always", "when") and source.isascii() and not _has("restrictions", source):
        # Having written one test, it tends to forbid the rest of what the statement asks for.
        others = [criterion for criterion in others if criterion.is_duty]
    return [first, *others]


def _has(key: str, text: str) -> bool:
    return re.search(WORDING[key], text, re.IGNORECASE) is not None


def _test(phrase: str, want: bool, source: str) -> dict[str, Any]:
    if negative := _NEGATIVE.match(phrase):  # A small judge answers a negative question badly.
        phrase, want = phrase[negative.end() :], False
    elif want and (left_out := _LEFT_OUT.match(phrase)):
        phrase, want = f"include {phrase[left_out.end() :]}", False
    if check := code_check(f"{'must' if want else 'never'} {phrase}", source):
        return {"check": check}
    return {"ask": WORDING("question", phrase=phrase), "want": want}


def code_check(sentence: str, source: str) -> dict[str, Any] | None:
    """The check that decides a sentence, if all that it asks for is a count or some words.

    Words must stand in `source`, so that none is the judge's invention or its translation.
    """
    for pattern, meaning in _checks() if len(sentence) <= _LONGEST_CHECK else ():
        if found := pattern.fullmatch(sentence.strip().rstrip(".")):
            return _check(meaning, found.groupdict(), source)
    return None


@cache
def _checks() -> list[tuple[re.Pattern[str], str]]:
    parts = {n: p.replace("MARKUP", _markup_names()) for n, p in WORDING["check_parts"].items()}
    return [
        (re.compile(pattern.format_map(parts), re.IGNORECASE), meaning)
        for meaning, patterns in WORDING["checks"].items()
        for pattern in patterns
    ]


def _markup_names() -> str:
    return "|".join(WORDING["markup"])


def _check(meaning: str, found: Mapping[str, str], source: str) -> dict[str, Any] | None:
    if fixed := WORDING["fixed_checks"].get(meaning):
        return dict(fixed)
    if meaning == "markup":
        named, known = re.findall(_markup_names(), found["markup"].lower()), WORDING["markup"]
        kinds = (k for word in named for n in known if re.fullmatch(n, word) for k in known[n])
        return {"no_markdown": list(dict.fromkeys(kinds))}
    if meaning in ("forbid", "require"):
        phrases = _QUOTED.findall(found["quotes"])
        are_quoted = phrases and all(find_word(phrase, source) for phrase in phrases)
        return {meaning: phrases if len(phrases) > 1 else phrases[0]} if are_quoted else None
    number = found.get("number", "0").casefold()
    most = (_NUMBERS.index(number) if number in _NUMBERS else int(number)) - (meaning == "under")
    unit = found["unit"].casefold().removesuffix("s").replace(" point", " mark")
    unit = {"question": "question mark"}.get(unit, unit).replace(" ", "_")
    return {f"max_{unit}{'' if unit == 'emoji' else 's'}": max(most, 0)}


def _clauses(statement: Statement, tests: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each test's own part of the statement, where it falls into as many and they match."""
    clauses = _CLAUSE.split(statement.text)
    if len(clauses) != len(tests) or any(t["when"] for t in tests) or _crossed(clauses, tests):
        clauses = [statement.text] * len(tests)
    lead = _lead_in(statement)
    return [f"{lead} {clause}".strip() for clause in clauses]


def _crossed(clauses: Sequence[str], tests: Sequence[Mapping[str, Any]]) -> bool:
    def nearest() -> Iterator[str]:
        for test in tests:
            words = str(test.get("ask") or test.get("check"))
            yield max(clauses, key=lambda clause: fuzz.token_set_ratio(clause, words))

    return list(nearest()) != list(clauses)


def _lead_in(statement: Statement) -> str:
    """The heading, where the statement would mean something else without it."""
    heading, text = statement.heading, statement.text
    is_fragment = text[0].islower() and not re.match(r"\S+:", text)
    if heading and (is_fragment or _has("binding_headings", heading)):
        return heading if heading.endswith((":", "?", ".")) else f"{heading}:"
    return ""


def as_it_stands(statement: Statement) -> Criterion:
    """A rule that could not be compiled is asked about in its own words."""
    text = f"{_lead_in(statement)} {statement.text}".strip()
    return Criterion(id=made_id(text), text=text, ask=WORDING("rule_question", text=text))


def as_described(criterion: Criterion) -> Criterion:
    """A checklist's item describes a response, so it needs no judge to become a question."""
    if criterion.is_compiled:
        return criterion
    if check := code_check(criterion.text, criterion.text):
        return criterion.replace(check=check)
    text = criterion.text
    return criterion.replace(ask=text if text.endswith("?") else _verbatim(criterion))


def _verbatim(criterion: Criterion) -> str:
    return WORDING("criterion_question", text=criterion.text)


def plainly(criterion: Criterion) -> Criterion:
    """A small judge answers "Does it X?" far better than "Is it true that it does not X?"."""
    said = re.fullmatch(WORDING["description"], criterion.text, re.IGNORECASE)
    if not said or criterion.ask != _verbatim(criterion):
        return criterion
    want = bool(said["negated"] or said["never"] or said["not"]) == bool(said["none"])
    if not want and re.search(r"\b(?:but|and|instead|unless)\b|;", said["rest"]):
        return criterion  # The negative may not reach that far.
    verb = _bare_form(said["verb"]) if said["verb"] else re.sub(r"^be$", "seem", said["bare"])
    phrase = f"{verb.lower()} {'any ' * bool(said['none'])}{said['rest']}"
    return criterion.replace(ask=WORDING("question", phrase=phrase), want=want)


def _bare_form(verb: str) -> str:
    regular = re.sub(r"(?<=[^aeiou])ies$", "y", re.sub(r"(?<=ss|sh|ch|.x|.o)es$", "", verb))
    return {"is": "seem", "has": "have"}.get(verb.lower()) or re.sub(r"(?<!s)s$", "", regular)
