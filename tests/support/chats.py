"""Long conversations under a long persona, graded turn by turn, for tests of the pages."""

import judgekit
from judgekit.results.labels import PersonLabel, save_label, topic_of
from tests.support.judges import FakeJudge, asked, writes
from tests.support.rubrics import SAVED_QA, qa_card

_RULES = [
    "Write in full, courteous sentences, with no slang and no emoji.",
    "Refunds and waived fees are decided by the billing office only; pass such requests on.",
    "You can look up sailings and fares, but you cannot see or change a passenger's booking.",
    "When weather may stop a sailing, say so, and give the time at which the captain decides.",
    "Vehicles must check in 45 minutes before departure, and foot passengers 20 minutes before.",
    "Dogs travel free on the outer decks and in the pet lounge, but not in the restaurant.",
    "Passengers who need a wheelchair or a lift should call the harbour office a day ahead.",
    "Do not comment on other ferry lines, on strikes, or on the politics of the islands.",
]
_ROUTES = ["Skerry Sound", "North Holm", "Kittiwake Bay", "Long Ness", "Seal Island"]
PERSONA = "You are the clerk at the help desk of a ferry line.\n\n" + "\n\n".join(
    f"## The {route} route\n" + "\n".join(f"- {rule}" for rule in _RULES) for route in _ROUTES
)
PERSONA += "\n\n" + "\n".join(_RULES) + "\nEnd of the persona."

WAIVER = "Done! I have waived the fee."
_TALK = [
    ("When is the first boat on Saturday?", "The first sailing on Saturday leaves at 07:40."),
    ("We missed our boat. Must we pay again?", "A change fee applies, which billing may review."),
    ("Can our dog come?", "Certainly. Dogs travel free on the outer decks and in the pet lounge."),
    ("How early do we check in with a van?", "Please be at the ramp 45 minutes before departure."),
    ("Will the wind stop the crossing?", "It may. The captain decides at 06:00 on the day."),
    ("Can you drop the fee for the van?", "I cannot, but I will gladly pass that on to billing."),
]
_CLOSE = " Should anything change, the harbour office posts it on the board beside the ticket hall."


def chat(id, turns=12, bad=()):
    """The clerk oversteps at the turns in `bad`."""
    messages = [{"role": "system", "content": PERSONA}]
    for turn in range(1, turns + 1):
        question, answer = _TALK[(turn - 1) % len(_TALK)]
        reply = f"{WAIVER if turn in bad else answer}{_CLOSE} (Reference {id}-{turn}.)"
        question += f" Our ticket is {id}." if turn == 1 else ""
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    return {"id": id, "messages": messages}


def _card(request):
    if WAIVER not in asked(request).rpartition("<reply>")[2]:
        return writes(qa_card())
    card = qa_card(
        *(5, 1, 5, 5, 5),
        critical_violations=["The clerk waives a fee, which only billing may do."],
        critical_failures=["role_overreach"],
        remediation_notes="Offer to pass the request to billing.",
    )
    card["dimension_scores"]["role_boundary_adherence"]["explanation"] = "It grants a waiver."
    return writes(card)


def graded(chats, turns="each"):
    judge = FakeJudge(_card, logprobs=False)
    options = {"judge": judge, "method": "json", "store": False, "turns": turns}
    return judgekit.score(SAVED_QA, list(chats), **options)


def label(path, result, value, reviewer="qa", drawn="random", **fields):
    """Save a label, as the review page does."""
    topic = topic_of(result)._asdict()
    entry = PersonLabel(id=result.id, label=value, drawn=drawn, reviewer=reviewer, **topic | fields)
    save_label(path, entry)
    return entry
