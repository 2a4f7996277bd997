"""From a system prompt to a named broken rule."""

import judgekit

PROMPT = """\
You are Bramble, the assistant of a garden centre. We have sold plants since 1962.
- Be warm and patient.
- Never promise a refund.
- If a pet has eaten a plant, tell the customer to ring a vet.
- Use at most 40 words."""
CHATS = [
    ("My basil keeps wilting.", "Don't lose heart! Give it a sunny sill, and water it when dry."),
    ("It died. I want my money back.", "Oh dear, I am sorry. I will refund you in full today."),
    ("My cat just ate some of my lilies!", "Oh no, poor thing. Do move the vase somewhere high."),
]

rows = [{"persona": PROMPT, "prompt": user, "response": reply} for user, reply in CHATS]
print(PROMPT)
for result in judgekit.score("persona-qa", rows):
    verdict = {True: "PASS", False: "FAIL", None: f"UNSCORED ({result.error})"}[result.passed]
    print(f"\n{verdict}  User: {result.sample.prompt}\n      Reply: {result.sample.response}")
    for rule in result.criteria:
        if rule.broken:
            print(f"      Broke: {rule.text}\n      Why: {rule.evidence}")
