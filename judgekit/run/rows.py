"""A run's input: rows read, sampled, bound to its rubrics, and checked before any call."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from judgekit.errors import InputError, printable
from judgekit.messages import Message
from judgekit.rubric.case import Case
from judgekit.rubric.library import variable_names
from judgekit.rubric.model import Rubric
from judgekit.rubric.rules_file import is_rules_file
from judgekit.run.settings import RunSettings
from judgekit.samples.layout import Layout
from judgekit.samples.model import Sample, Turn, partner_id
from judgekit.samples.reader import BadRow, Row, Source, is_stream, read_samples
from judgekit.samples.turns import count_turns, prompt_group, structured, turn_start, whole_turn
from judgekit.values import digest

log = logging.getLogger(__name__)

BAD_ROWS_SHOWN = 5
_KEPT_BYTES, _BYTES_A_ROW = 24 << 20, 4 << 10
"""Checked rows that fit in about this much memory are kept for the run, and not read again."""
_UNGRADED = "Only the last reply is graded. --turns each grades the earlier ones too."
_UNCHECKED = "`never` rules are not checked, since only a rubric that scores a persona checks them."


@dataclass(frozen=True)
class CheckedRow:
    cases: tuple[Case, ...]
    """One row under each rubric."""
    where: str
    pairs: bool
    notices: tuple[str, ...] = ()
    problem: str | None = None
    """Why no judge can be given this row."""
    refused: bool = False
    """The problem is the input's fault, and not a reply that never came."""
    layout: Layout | None = None
    each_turn: bool = False
    """Every reply is graded, and not only the last."""


class Rows:
    """`said` holds the notices that were given already, so that a kept scorer gives each once."""

    def __init__(
        self,
        source: Source,
        rubrics: Sequence[Rubric],
        settings: RunSettings,
        pairs: bool,
        said: set[str],
    ) -> None:
        self.source, self.rubrics, self.settings, self.pairs = source, rubrics, settings, pairs
        self._said, against = said, settings.against
        self.once_only = is_stream(source) or (against is not None and is_stream(against))
        self._kept: deque[CheckedRow] = deque()
        self._check_call()
        self.total = None if self.once_only else self._check_rows()
        """How many rows there are, where that can be known."""
        self.read = 0
        """How many have been taken for judging."""

    def _check_call(self) -> None:
        first, settings = self.rubrics[0], self.settings
        if not self.pairs and first.spec.pairwise:
            raise InputError(f"{first.name} compares two responses. Use `judgekit compare`.")
        if not self.pairs and (len(self.rubrics) > 1 or settings.against is not None):
            raise InputError("Several rubrics, and --against, are for comparing responses.")
        if self.pairs and settings.turns == "each":
            raise InputError("--turns each is for scoring single responses.")
        if len({rubric.hash for rubric in self.rubrics}) < len(self.rubrics):
            raise InputError("The same rubric is named twice.")
        if self.once_only and settings.batched:
            raise InputError("--batch reads the input once in each round. Give it files or a list.")

    def _check_rows(self) -> int:
        """Bad rows raise `InputError`, unless they may be skipped."""
        count, bad_count, bad, notices = 0, 0, [], Counter[str]()
        layout, room = Layout(), _KEPT_BYTES
        for row in self._checked():
            count += 1
            if room > 0:
                room -= _BYTES_A_ROW + len(row.cases[0].sample.model_dump_json())
                self._kept.append(row)
            layout |= row.layout or layout
            notices.update(row.notices)
            if row.refused and (bad_count := bad_count + 1) <= BAD_ROWS_SHOWN:
                bad.append(row)
        if room <= 0:
            self._kept.clear()
        if bad and not self.settings.skip_bad_rows:
            raise _refusal(bad, bad_count, alone=count == 1)
        if not count and not self.settings.sample:
            raise InputError("The input holds no rows.")
        self._describe(layout)
        for notice, rows in notices.items():
            self._say(notice, after=f" ({rows:,} of {count:,} rows)" if count > 1 else "")
        return count

    def __iter__(self) -> Iterator[CheckedRow]:
        """The rows. A stream is checked here, as it arrives."""
        row, described = None, not self.once_only
        kept, self._kept = self._kept, deque()
        for row in (kept.popleft() for _ in range(len(kept))) if kept else self._checked():
            self.read += 1
            if row.refused and not self.settings.skip_bad_rows:
                raise _refusal([row], 1, alone=False)
            if row.layout and not described:
                self._describe(row.layout)
                described = True
            for notice in row.notices:
                self._say(notice, before=f"{row.where}: ")
            yield row
        if row is None and not self.settings.sample:
            raise InputError("The input holds no rows.")

    def _describe(self, layout: Layout) -> None:
        """Rows in memory that use judgekit's own fields need no word."""
        if not layout.formats:
            return
        shown = {name for rubric in self.rubrics for name in rubric.prompts.names & {"tools"}}
        shown |= variable_names(self.rubrics).keys()
        if (line := layout.describe(shown, self.settings.variables)) not in self._said:
            self._said.add(line)
            log.info("%s", printable(line))

    def _say(self, notice: str, before: str = "", after: str = "") -> None:
        if notice not in self._said:
            self._said.add(notice)
            log.warning("%s%s%s", before, printable(notice), after)

    def _checked(self) -> Iterator[CheckedRow]:
        columns, against, share = self.settings.columns, self.settings.against, self.settings.sample
        read = partial(read_samples, columns=columns, say=self._say)
        rows = read(self.source, pairs=self.pairs and against is None)
        if against is not None:
            rows = _paired(rows, read(against))
        for row in rows:
            if share is None or int(digest(row.sample.id), 16) < share * 2**128:
                yield self._bind(row)

    def _bind(self, row: Row | BadRow) -> CheckedRow:
        variables = self.settings.variables
        if isinstance(row, BadRow):
            cases = tuple(rubric.without_inputs(row.sample, variables) for rubric in self.rubrics)
            return CheckedRow(
                cases, row.where, self.pairs, problem=row.problem, refused=not row.no_reply
            )
        try:
            cases = tuple(rubric.bind(row.sample, variables) for rubric in self.rubrics)
        except InputError as error:
            return self._bind(BadRow(row.sample, row.where, str(error)))
        if row.label_is_verdict and not self.pairs and not cases[0].higher_is_better:
            cases = (cases[0].about(label=not row.sample.label),)
        each_turn = self._grades_each_turn(row.sample)
        last_only = not (self.pairs or self.settings.turns or each_turn)
        ungraded = (_UNGRADED,) if last_only and count_turns(row.sample) > 1 else ()
        checks_never = any(rubric.checks_never for rubric in self.rubrics)
        unchecked = (_UNCHECKED,) if row.sample.never and not checks_never else ()
        notices = (*row.notices, *ungraded, *unchecked)
        return CheckedRow(
            cases, row.where, self.pairs, notices, layout=row.layout, each_turn=each_turn
        )

    def _grades_each_turn(self, sample: Sample) -> bool:
        """In a replay, every reply is the tested assistant's, and any may break a rule."""
        if self.settings.turns or self.pairs or self.settings.follows_labels:
            return bool(self.settings.turns == "each")
        return "replay" in sample.extra and is_rules_file(self.rubrics[0].source.path)


def _refusal(bad: Sequence[CheckedRow], count: int, *, alone: bool) -> InputError:
    lines = [f"{row.where}: {row.problem}" for row in bad]
    if count > len(bad):
        lines.append(f"... and {count - len(bad):,} more bad rows.")
    if not alone:
        lines.append("--skip-bad-rows lists bad rows as unscored and judges the rest.")
    return InputError("\n".join(lines))


def _paired(rows: Iterable[Row | BadRow], others: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """For `against`: each row's response as A, and as B that of the row with its id."""
    partners = {other.sample.id: other for other in others}
    for row in rows:
        partner = partners.pop(partner_id(row.sample.id, partners), None)
        if isinstance(row, BadRow):
            yield row
        elif partner is None:
            yield _alone(row)
        elif isinstance(partner, BadRow):
            yield partner
        elif prompt_group(row.sample) != prompt_group(partner.sample):
            yield BadRow(
                row.sample, row.where, f"{partner.where} has its id, and other user turns."
            )
        else:
            yield _joined(row, partner.sample)
    for partner in partners.values():
        yield partner if isinstance(partner, BadRow) else _alone(partner)


def _alone(row: Row) -> BadRow:
    return BadRow(row.sample, row.where, f"The other file has no row with the id {row.sample.id}.")


def _joined(row: Row, b: Sample) -> Row:
    """Only what both sides share is kept, so neither is judged by the other's system prompt."""
    a, theirs = row.sample, dict(b)
    shared = {name: value for name, value in a if theirs.get(name) == value} | {"id": a.id}
    (ours, first), (other, second) = _last_turn(a), _last_turn(b)
    messages = tuple(message for message in ours if message in other)
    both = {"messages": messages, "responses": (first.text, second.text), "label": None}
    turns = {"response": None, "response_turns": structured(first, second)}
    sample = Sample.model_validate(shared | both | turns)
    notice = "System messages or earlier replies that differ between the two files are left out."
    notices = (*row.notices, notice) if ours != other else row.notices
    return replace(row, sample=sample, notices=notices)


def _last_turn(sample: Sample) -> tuple[Sequence[Message], Turn]:
    """The history, and the graded turn with its own calls and results."""
    whole = (*sample.messages, *sample.turn(sample.response or "").messages)
    start = turn_start(whole, len(sample.messages))
    return whole[:start], whole_turn(whole[start:])
