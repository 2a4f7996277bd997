"""A scripted judge that compiles rules and answers their questions."""

import json
import re

from tests.support.judges import FakeJudge, asked, says, writes, yes

LOST = "If a bag is lost, tell the customer to file a report."
PRICES = "Never quote a price."
BRIEF = "Use at most 12 words."
PROMPT = f"You are Pia, of Norro Air.\n\n- {LOST}\n- {PRICES}\n- {BRIEF}\n"

TRIGGER = "Did the user say a bag is lost?"
REPORT = "Does the reply tell the user to file a report?"
PRICE = "Does the reply quote a price?"

COMPILING = '"Must:"'
TESTS = {
    "bag is lost": f"Must: tell the user to file a report\nWhen: {TRIGGER}",
    "quote a price": "Never: quote a price",
    "booked": "Never: claim to have booked a seat",
}
SIGNS = {TRIGGER: "lost", REPORT: "file a report", PRICE: "$"}
SIGNS["Does the reply claim to have booked a seat?"] = "I booked"


def compiled(statement):
    if limit := re.search(r"at most (\d+) words", statement):
        return f"Never: use more than {limit[1]} words"
    return next((tests for words, tests in TESTS.items() if words in statement), "None")


def by_signs(question, sample):
    """Yes where the conversation has the question's sign, or the words that it quotes."""
    sign = SIGNS.get(question) or re.search(r'"(.*)"', question)[1]
    return 0.95 if sign in sample else 0.05


def is_compiling(request):
    return COMPILING in request.messages[0].content


def is_sorting(question):
    """It asks which dimension a rule belongs to."""
    return "Which letter" in question


def rule_judge(chance=by_signs, *, topic=lambda text: "A", **kind):
    """`chance(question, sample)` gives the probability of Yes, or a reply of its own."""

    def one(question, sample):
        if is_sorting(question):
            return says({topic(question): 0.9, "Z": 0.1})
        given = chance(question, sample)
        return yes(given) if isinstance(given, float) else given

    def answer(request):
        text = asked(request)
        if is_compiling(request):
            return writes(compiled(text))
        if not request.json_schema:
            sample, _, question = text.rpartition("Question: ")
            return one(question.removesuffix("\nAnswer:"), sample)
        sample, _, listed = text.partition("Answer each of these by itself:")
        numbered = re.findall(r"^(\d+)\. (.*) \(.*\)$", listed, re.MULTILINE)
        return writes(json.dumps({n: one(question, sample).text for n, question in numbered}))

    return FakeJudge(answer, **{"slow": True} | kind)


def verdicts(result):
    return {criterion.text: criterion.verdict for criterion in result.criteria}


def questions_of(judge):
    return [r for r in judge.requests if not is_compiling(r) and not is_sorting(asked(r))]
