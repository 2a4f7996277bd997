"""A person's pass through a queue: what they are asked, and what becomes of their answers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.labels import PersonLabel, Undo, labels_path, save_label
from judgekit.results.ratings import Labels, load_labels, sighted_settlements
from judgekit.results.series import Series
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Estimate
from judgekit.values import digest
from judgekit.web.review.card import (
    Card,
    Progress,
    ReviewSummary,
    responses_of,
    reveal_of,
    transcripts_of,
)
from judgekit.web.review.question import Wording
from judgekit.web.review.queue import Item, blind_pairs, disputed_rows, flagged_rows, random_rows
from judgekit.web.views.agreement import AgreementTally

LONGEST_REASON = 10_000
_OWN_NAME = "Two people under one name overwrite each other, so give each a --reviewer name."


class Review:
    """One reviewer's rows. Each answer is on the disk before it is acknowledged.

    The labels file is the only record, since other reviewers' processes write to it too.
    """

    def __init__(self, path: PathLike, items: list[Item], reviewer: str, wording: Wording) -> None:
        self._path, self._items, self._reviewer, self._wording = path, items, reviewer, wording
        self._size = -1
        self._labels = Labels()
        self._answers: dict[int, PersonLabel] = {}
        """The answer that stands, for each row that has one."""
        self._made: set[str] = set()
        """The ids of the labels that were given since this review began."""
        self._refresh()
        self._adopt_copies()
        self._at_start = self._under_this_name()
        name = digest(str(Path(path).resolve()), reviewer.casefold())
        self._name = FileLock(Path(tempfile.gettempdir(), f"judgekit-{name}.lock"), blocking=False)
        self._name_in_use = False
        try:
            self._name.acquire()
        except OSError as error:  # Where no lock can be had, the labels themselves give it away.
            self._name_in_use = isinstance(error, Timeout)

    def progress(self, after: int = -1) -> Progress:
        self._refresh()
        total, agreed = len(self._items), Series()
        onward = ((after + step) % total for step in range(1, total + 1))
        for item, label in self._answered():
            if (verdict := item.verdict) is not None and not label.saw_verdict:
                for result in (item.result, *item.copies):
                    agreed.add(label.blind.label == verdict, result.group_id)
        return Progress(
            drawn=self._items[0].drawn if self._items else "flagged",
            reviewer=self._reviewer,
            total=total,
            labelled=len(self._answers),
            agreement=agreed.rate(),
            next=next((index for index in onward if index not in self._answers), None),
            file=str(labels_path(self._path)),
            warning=self._warning(),
        )

    def summary(self) -> ReviewSummary:
        progress, tally, disputed = self.progress(), AgreementTally(), []
        # Rows that were picked because people differed say nothing of how often they do.
        for item, _ in self._answered() if progress.drawn != "disputed" else ():
            for result in (item.result, *item.copies):
                ratings = self._labels.of(item.topic, result.id, item.pair)
                tally.add(ratings, None, result.group_id)
                if ratings.disputed and not item.other:
                    disputed.append(result.id)
        reviewers = tally.agreement().reviewers
        return ReviewSummary(
            **dict(progress),
            reviewers=reviewers,
            disputed=tuple(disputed),
            findings=(
                *_findings(progress.agreement, reviewers, len(disputed)),
                *sighted_settlements(self._answers.values()),
            ),
        )

    def card(self, index: int) -> Card:
        item, progress = self._item(index), self.progress(index)
        own, said = self._answers.get(index), self._labels.of(item.topic, item.result.id, item.pair)
        others = said.labels if item.drawn == "disputed" else ()
        return Card(
            index=index,
            question=self._wording.question(item),
            transcripts=transcripts_of(item),
            responses=responses_of(item, revealed=bool(own)),
            copies=1 + len(item.copies),
            answers=tuple((one.reviewer, item.words[one.label], one.reason) for one in others),
            reveal=reveal_of(item, own, self._corrections(item)) if own else None,
            progress=progress,
        )

    def answer(self, index: int, word: str, reason: str = "") -> Card:
        """A new answer replaces this reviewer's earlier one. The same again changes nothing."""
        item, earlier = self._item(index), self._answers.get(index)
        meaning = next((answer for answer, each in item.words.items() if each == word), None)
        if meaning is None:
            raise InputError(f"Answer with one of: {', '.join(item.words.values())}.")
        if earlier is None or earlier.label != meaning:
            entry = PersonLabel(
                id=item.result.id,
                twins=tuple(copy.id for copy in item.copies),
                **item.topic._asdict(),
                label=meaning,
                drawn=item.drawn,
                pair=item.pair,
                reviewer=self._reviewer,
                reason=_checked(reason),
            )
            self._save(entry)
        return self.explain(index, reason) if reason else self.card(index)

    def explain(self, index: int, reason: str) -> Card:
        """Give this reviewer's answer a reason, in place of any that it had."""
        self._item(index)
        label = self._answers.get(index)
        if label is None or not label.is_by(self._reviewer):
            raise InputError("A reason goes with an answer of your own. Answer first.")
        if label.reason != _checked(reason):
            save_label(self._path, label.replace(reason=reason.strip()))
        return self.card(index)

    def correct(self, index: int, number: int) -> Card:
        """Overturn the verdict on one of a row's criteria, or take that back.

        The verdict is in sight and picks the row, so the label is never of the random sample.
        """
        item = self._item(index)
        if index not in self._answers or item.other or number >= len(item.result.criteria):
            raise InputError("Answer the row first, and then correct one of its criteria.")
        criterion = item.result.criteria[number]
        if earlier := self._corrections(item).get(criterion.id):
            return self._take_back(earlier, index)
        # One that did not apply, or has no verdict, can only have been missed.
        met = criterion.verdict != "met" if criterion.applied else criterion.weight < 0
        topic = item.topic._replace(criterion=criterion.id)._asdict()
        self._save(
            PersonLabel(
                id=item.result.id, **topic, label=met, drawn="flagged", reviewer=self._reviewer
            )
        )
        return self.card(index)

    def undo(self, index: int | None = None) -> Card:
        """Take back this reviewer's answer to a row or, if it has none, their latest this time."""
        self._refresh()
        if index is not None:
            self._item(index)
        if index not in self._answers:
            made = {at: one.time for at, one in self._answers.items() if one.label_id in self._made}
            index = max(made, key=made.__getitem__, default=None)
        if index is None:
            raise InputError("There is nothing to undo.")
        if not (label := self._answers[index]).is_by(self._reviewer):
            advice = "Give another answer to overrule that."
            raise InputError(f"{label.reviewer} settled this row. {advice}")
        return self._take_back(label, index)

    def _take_back(self, label: PersonLabel, index: int) -> Card:
        save_label(self._path, Undo(label_id=label.label_id, reviewer=self._reviewer))
        return self.card(index)

    def _save(self, label: PersonLabel) -> None:
        save_label(self._path, label)
        self._made.add(label.label_id)

    def _corrections(self, item: Item) -> dict[str, PersonLabel]:
        rated = self._labels.criteria(item.result).items()
        return {id: one for id, said in rated for one in said.labels if one.is_by(self._reviewer)}

    def _under_this_name(self) -> set[str]:
        return {label.label_id for label in self._labels if label.is_by(self._reviewer)}

    def _warning(self) -> str | None:
        """Nothing tells one person who comes back from two who share a name, so both are told."""
        if self._name_in_use or self._under_this_name() - self._at_start - self._made:
            return f"Another review of these results is open as {self._reviewer}. {_OWN_NAME}"
        if self._at_start and not self._made:
            count = f"{len(self._at_start):,}"
            return f"Earlier labels by {self._reviewer}: {count}. Are they yours? {_OWN_NAME}"
        return None

    def _item(self, index: int) -> Item:
        """Every call on a row begins here, and so sees what other processes have saved."""
        self._refresh()
        if not 0 <= index < len(self._items):
            raise InputError(f"There is no row {index + 1} in this review.")
        return self._items[index]

    def _answered(self) -> Iterator[tuple[Item, PersonLabel]]:
        return ((self._items[index], label) for index, label in self._answers.items())

    def _refresh(self) -> None:
        file = labels_path(self._path)
        size = file.stat().st_size if file.is_file() else 0
        if size != self._size:
            self._size, self._labels = size, load_labels(self._path) if size else Labels()
            answers = enumerate(map(self._answer_to, self._items))
            self._answers = {index: label for index, label in answers if label}

    def _answer_to(self, item: Item) -> PersonLabel | None:
        """This reviewer's latest. A settlement is everyone's."""
        if item.drawn == "disputed":
            return self._labels.of(item.topic, item.result.id, item.pair).settlement
        own = self._own(item)
        # A row labelled because it was flagged joins the random sample only by being asked again.
        if item.drawn == "random" and all(one.drawn != "random" for one in own):
            return None
        return own[-1] if own else None

    def _own(self, item: Item) -> list[PersonLabel]:
        """This reviewer's answers, oldest first."""
        found = (one for one in self._labels.about(item.topic) if one.is_by(self._reviewer))
        fitting = (one for one in found if one.pair == item.pair and one.label in item.words)
        return [one for one in fitting if one.drawn != "disputed"]

    def _adopt_copies(self) -> None:
        """A larger draw may hold more copies of a text that is answered. They join the sample."""
        for item in self._items:
            drawn = [label for label in self._own(item) if label.drawn == item.drawn == "random"]
            covered = {id for label in drawn for id in (label.id, *label.twins)}
            new = [row.id for row in (item.result, *item.copies) if row.id not in covered]
            if drawn and new:
                save_label(self._path, drawn[0].replace(twins=(*drawn[0].twins, *new)))


def start_review(
    results: PathLike,
    *,
    reviewer: str,
    failures: bool = False,
    min_confidence: float = 0,
    random: int | None = None,
    pairs: int | None = None,
    disputed: bool = False,
    rubric: PathLike | None = None,
) -> Review:
    """Queue the flagged rows, `random` rows, blind high-against-low `pairs`, or `disputed` rows."""
    if sum(map(bool, (failures or min_confidence, random, pairs, disputed))) > 1:
        raise InputError(
            "Choose one of --random, --blind-pairs, --disputed, and --failures or --min-confidence."
        )
    if not reviewer.strip():
        raise InputError("Give your name with --reviewer.")
    if pairs:
        items = blind_pairs(results, pairs)
    elif random:
        items = random_rows(results, random)
    elif disputed:
        items = disputed_rows(results)
    else:
        items = flagged_rows(results, failures=failures, min_confidence=min_confidence)
    wording = Wording((item.result.rubric for item in items), results, rubric)
    return Review(results, items, reviewer.strip(), wording)


def _checked(reason: str) -> str:
    if len(reason) > LONGEST_REASON:
        raise InputError(f"A reason has at most {LONGEST_REASON:,} characters.")
    return reason.strip()


def _findings(judge: Estimate | None, reviewers: Estimate | None, disputed: int) -> Iterator[str]:
    if judge:
        yield f"The judge agrees on {_share(judge)}."
    if reviewers:
        yield f"Two reviewers agree on {_share(reviewers)}. That is the mark for a judge to reach."
    if disputed:
        yield f"Disputed rows: {disputed:,}. To settle them, run this review with --disputed alone."


def _share(rate: Estimate) -> str:
    return f"{with_interval(rate, '.0%')} of {rate.n:,}"
