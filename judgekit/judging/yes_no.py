"""Yes/No questions about one sample, by whichever way its judge answers best."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from judgekit.heads.model import Head, Inputs, States
from judgekit.heads.profiles import Profile
from judgekit.heads.states import last_token_request
from judgekit.judges.protocol import Request
from judgekit.judging.distribution import Distribution, sigmoid
from judgekit.judging.member import Unscored, each
from judgekit.judging.questions import Answer, Asker, main_answers
from judgekit.judging.write import ask_together
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import WORDING
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.prompts import Form, Prompt, Question


@dataclass(frozen=True)
class YesNo:
    case: Case
    asker: Asker
    write: bool
    given: dict[str, Answer] = field(default_factory=dict)
    """By question. Rules often share a trigger."""

    @property
    def profile(self) -> Profile | None:
        return self.profile_for("")

    def profile_for(self, text: str) -> Profile | None:
        return None if self.write else self.asker.member.profile(self.case, criterion=text)

    async def ask(self, texts: Sequence[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self.given]
        self.given.update(zip(new, await self.about([(self.case, t) for t in new]), strict=True))

    async def about(self, asked: Sequence[tuple[Case, str]]) -> list[Answer]:
        """Each question comes with the part of the sample that it is to be asked of."""
        main = self.case.question
        found = await each(main_answers([case], self.asker) for case, text in asked if text == main)
        wholes = (own if isinstance(own, Unscored) else own[0] for own in found)
        others = iter(await self._plain([(case, text) for case, text in asked if text != main]))
        return [next(wholes if text == main else others) for _, text in asked]

    async def _plain(self, asked: Sequence[tuple[Case, str]]) -> list[Answer]:
        questions = [case.ask(text) for case, text in asked]
        if self.write:
            return await ask_together(questions, self.asker)
        if (profile := self.profile) is None:
            return await self._as_answered(questions)
        heads = [(self.profile_for(text) or profile).head for _, text in asked]
        no, yes = self._values

        def read(head: Head, states: States | Unscored) -> Answer:
            if isinstance(states, Unscored):
                return states
            chance = sigmoid(head(Inputs({}, states)))
            return Distribution({no: 1 - chance, yes: chance}, 1, "profile")

        requests = [self.request(q, head.layers) for q, head in zip(questions, heads, strict=True)]
        return list(map(read, heads, await self.asker.each_states(requests)))

    async def _as_answered(self, questions: Sequence[Question]) -> list[Answer]:
        """A model that begins a sentence where a word is wanted is asked again, and told so."""
        answers = await self.asker.ask(questions)
        missed = [
            n for n, a in enumerate(answers) if isinstance(a, Unscored) and a.reason == "low_mass"
        ]
        again = await self.asker.ask([_reminded(questions[n]) for n in missed])
        better = dict(zip(missed, again, strict=True))
        return [better.get(n, answer) for n, answer in enumerate(answers)]

    def request(self, question: Question, layers: tuple[int, ...]) -> Request:
        return last_token_request(question.prompt(self.asker.form).messages, layers)

    @property
    def _values(self) -> tuple[float, float]:
        """What No and Yes stand for."""
        values = (self.case.rubric.spec.answers or {}).values()
        return min(values), max(values)

    def chance(self, answer: Answer) -> float:
        """Of Yes. Raises `Unscored` for a question that got no answer."""
        if isinstance(answer, Unscored):
            raise answer
        return answer.shares.get(self._values[1], 0.0)

    def yes(self, text: str) -> float:
        return self.chance(self.given[text])

    def applies(self, criterion: Criterion) -> bool:
        trigger = self.given.get(criterion.when or "")
        return trigger is None or (
            isinstance(trigger, Distribution) and self.chance(trigger) >= 0.5
        )


def _reminded(question: Question) -> Question:
    def prompt(form: Form) -> Prompt:
        return question.prompt(form)._replace(question=WORDING("reminder", question=question))

    return replace(question, prompt=prompt)
