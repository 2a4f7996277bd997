"""A person's pass through a queue: what they are asked, and what becomes of their answers."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.labels import PersonLabel, Undo, labels_path, save_label
from judgekit.results.ratings import Labels, load_labels
from judgekit.results.row import Row
from judgekit.results.series import Series
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Estimate
from judgekit.values import digest
from judgekit.web.review.model import Answer, Card, Progress, Reveal, ReviewSummary
from judgekit.web.review.question import question_for, responses_of, transcripts_for
from judgekit.web.review.queue import (
    Item,
    blind_pairs,
    disputed_rows,
    flagged_rows,
    random_rows,
)
from judgekit.web.review.wording import Wording
from judgekit.web.views.agreement import AgreementTally, Verdict, verdict_of
from judgekit.web.views.opinion import view_of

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
        self._answers: list[list[PersonLabel]] = []
        self._made: set[str] = set()
        """The ids of the labels that were given since this review began."""
        self._refresh()
        self._adopt_copies()
        self._at_start = self._under_this_name()
        name = digest(str(Path(path).resolve()), reviewer.casefold())
        self._name = FileLock(Path(tempfile.gettempdir(), f"judgekit-{name}.lock"), blocking=False)
        self._name_in_use = False
        with suppress(OSError):
            try:
                self._name.acquire()
            except Timeout:
                self._name_in_use = True

    def progress(self, after: int = -1) -> Progress:
        self._refresh()
        total, agreed = len(self._items), Series()
        onward = ((after + step) % total for step in range(1, total + 1))
        for item, label in self._answered():
            if (verdict := _verdict(item)) is not None:
                for result in (item.result, *item.copies):
                    agreed.add(label.blind.label == verdict, result.group_id)
        return Progress(
            drawn=self._items[0].drawn if self._items else "flagged",
            reviewer=self._reviewer,
            total=total,
            labelled=sum(map(bool, self._answers)),
            agreement=agreed.rate(),
            next=next((index for index in onward if not self._answers[index]), None),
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
            findings=tuple(_findings(progress.agreement, reviewers, len(disputed))),
        )

    def card(self, index: int) -> Card:
        item, progress = self._item(index), self.progress(index)
        own, words = self._answers[index], _words(item)
        others = self._labels.of(item.topic, item.result.id, item.pair).labels
        return Card(
            index=index,
            question=question_for(item, self._wording),
            transcripts=transcripts_for(item),
            responses=responses_of(item, revealed=bool(own)),
            copies=1 + len(item.copies),
            answers=tuple((label.reviewer, words[label.label], label.reason) for label in others)
            if item.drawn == "disputed"
            else (),
            reveal=_reveal(item, own[-1], self._corrections(item)) if own else None,
            progress=progress,
        )

    def answer(self, index: int, answer: object, reason: str = "") -> Card:
        """A new answer replaces this reviewer's earlier one. The same again changes nothing."""
        item = self._item(index)
        meanings = {word: meaning for meaning, word in _words(item).items()}
        meaning = next((meanings[word] for word in meanings if word == answer), None)
        if meaning is None:
            raise InputError(f"Answer with one of: {', '.join(meanings)}.")
        self._refresh()
        if not self._answers[index] or self._answers[index][-1].label != meaning:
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
        self._refresh()
        if not self._answers[index] or not self._answers[index][-1].is_by(self._reviewer):
            raise InputError("A reason goes with an answer of your own. Answer first.")
        if (label := self._answers[index][-1]).reason != _checked(reason):
            save_label(self._path, label.replace(reason=reason.strip()))
        return self.card(index)

    def correct(self, index: int, number: int) -> Card:
        """Overturn the verdict on one of a row's criteria, or take that back.

        The verdict is in sight and picks the row, so the label is never of the random sample.
        """
        item, reveal = self._item(index), self.card(index).reveal
        if reveal is None or number >= len(reveal.criteria):
            raise InputError("Answer the row first, and then correct one of its criteria.")
        criterion = reveal.criteria[number]
        if earlier := self._corrections(item).get(criterion.id):
            save_label(self._path, Undo(label_id=earlier.label_id, reviewer=self._reviewer))
            return self.card(index)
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
        own = {
            at: answers[-1]
            for at, answers in enumerate(self._answers)
            if answers and answers[-1].is_by(self._reviewer)
        }
        if index is not None and self._item(index) and self._answers[index] and index not in own:
            settler = self._answers[index][-1].reviewer
            raise InputError(f"{settler} settled this row. Give another answer to overrule that.")
        if index is None or index not in own:
            made = [at for at, label in own.items() if label.label_id in self._made]
            index = max(made, key=lambda at: own[at].time.timestamp(), default=None)
        if index is None:
            raise InputError("There is nothing to undo.")
        save_label(self._path, Undo(label_id=own[index].label_id, reviewer=self._reviewer))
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
        if not 0 <= index < len(self._items):
            raise InputError(f"There is no row {index + 1} in this review.")
        return self._items[index]

    def _answered(self) -> Iterator[tuple[Item, PersonLabel]]:
        both = zip(self._items, self._answers, strict=True)
        return ((item, answers[-1]) for item, answers in both if answers)

    def _refresh(self) -> None:
        file = labels_path(self._path)
        size = file.stat().st_size if file.is_file() else 0
        if size != self._size:
            self._labels = load_labels(self._path) if size else Labels()
            self._answers, self._size = list(map(self._answers_to, self._items)), size

    def _answers_to(self, item: Item) -> list[PersonLabel]:
        """This reviewer's, oldest first. A settlement is everyone's."""
        about = self._labels.about(item.topic)
        found = [one for one in about if one.pair == item.pair and one.label in _words(item)]
        if item.drawn == "disputed":
            return [label for label in found if label.drawn == "disputed"]
        own = [one for one in found if one.drawn != "disputed" and one.is_by(self._reviewer)]
        # A row labelled because it was flagged joins the random sample only by being asked again.
        return own if item.drawn != "random" or any(one.drawn == "random" for one in own) else []

    def _adopt_copies(self) -> None:
        """A larger draw may hold more copies of a text that is answered. They join the sample."""
        for item, answers in zip(self._items, self._answers, strict=True):
            drawn = [label for label in answers if label.drawn == item.drawn == "random"]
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


def _words(item: Item) -> dict[Verdict, Answer]:
    if item.other is None and item.result.sample.responses is None:
        return {True: "yes", False: "no"}
    if item.swapped:
        return {"B": "left", "A": "right", "TIE": "tie"}
    return {"A": "left", "B": "right", "TIE": "tie"}


def _verdict(item: Item) -> Verdict | None:
    return "A" if item.other else verdict_of(item.result, item.pair)


def _checked(reason: str) -> str:
    if len(reason) > LONGEST_REASON:
        raise InputError(f"A reason has at most {LONGEST_REASON:,} characters.")
    return reason.strip()


def _reveal(item: Item, label: PersonLabel, corrections: dict[str, PersonLabel]) -> Reveal:
    words, verdict = _words(item), _verdict(item)
    step = -1 if item.swapped else 1
    shown = [item.result, item.other][::step] if item.other else [item.result]
    first, second = item.pair[::step]
    return Reveal(
        ids=tuple(result.id for result in shown),
        answer=words[label.label],
        replaced=None if label.first_answer is None else words[label.first_answer],
        reviewer=label.reviewer,
        reason=label.reason,
        criteria=() if item.other else item.result.criteria,
        corrections={id: one.label is True for id, one in corrections.items()},
        judge_answer=None if verdict is None else words[verdict],
        agrees=None if verdict is None else label.blind.label == verdict,
        opinions=tuple(view_of(Row(result, item.turns)).opinion for result in shown),
        sides=(first, second) if item.result.sample.responses else None,
    )


def _findings(judge: Estimate | None, reviewers: Estimate | None, disputed: int) -> Iterator[str]:
    if judge:
        yield f"The judge agrees on {_share(judge)}."
    if reviewers:
        yield f"Two reviewers agree on {_share(reviewers)}. That is the mark for a judge to reach."
    if disputed:
        yield f"Disputed rows: {disputed:,}. To settle them, run this review with --disputed alone."


def _share(rate: Estimate) -> str:
    return f"{with_interval(rate, '.0%')} of {rate.n:,}"
