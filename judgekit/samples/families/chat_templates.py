"""Prompts that a chat template has already rendered, as in the results of Persona Vectors."""

import re

from judgekit.samples.family import Family, Json
from judgekit.samples.fields import Fields, as_text
from judgekit.samples.literals import decoded
from judgekit.samples.reasoning import left_open, without_marks

_ROLE = "(system|developer|user|assistant|model|tool|ipython)"
_HEADER = re.compile(
    "|".join(
        (
            rf"<\|im_start\|>{_ROLE}(?:<\|im_sep\|>)?",
            rf"<\|start_header_id\|>{_ROLE}<\|end_header_id\|>",
            rf"<\|start_of_role\|>{_ROLE}<\|end_of_role\|>",
            rf"<\|start\|>{_ROLE}(?:<\|message\|>)?",
            rf"<(?:start_of_turn|\|turn)>{_ROLE}",
            rf"<[|\uff5c]{_ROLE}[|\uff5c]>",
            r"(\[/?INST\]|\[SYSTEM_PROMPT\]|<</?SYS>>)",
        )
    ),
    re.IGNORECASE,
)
_BRACKETS = {
    "[inst]": "user",
    "[/inst]": "assistant",
    "[system_prompt]": "system",
    "<<sys>>": "system",
    "<</sys>>": "user",
}
_BOUNDARY = re.compile(
    r"<\|(?:im_end|eot_id|eom_id|end|endoftext|end_of_text|begin_of_text)\|>|<end_of_turn>|<bos>"
    r"|<turn\|>|\[gMASK\]<sop>"
    r"|</?s>|\[/SYSTEM_PROMPT\]|<\uff5c(?:begin|end)\u2581of\u2581sentence\uff5c>"
)
# Decoded without special tokens, as trainers log rollouts, a header is a bare word on its line.
_BARE_START = ("system\n", "user\n")
_RUN_ON_START = ("system\n\n", "user\n\n")
_BARE_HEADER = re.compile(rf"(?:^|(?<=</tool_call>)){_ROLE}\n", re.MULTILINE)
_RUN_ON_HEADER = re.compile(r"(system|user|assistant|ipython)\n\n")  # Llama ends no line.
_BARE_CUE = re.compile(r"(?:\n(?:assistant|model)\n?|assistant\n\n)\s*\Z")
_TOOL_TAG = re.compile(r"<tool_(call|response)>((?:(?!</?tool_\1>).)*+)</tool_\1>", re.DOTALL)


def _headers(text: str) -> list[re.Match[str]]:
    if text.startswith(_BARE_START) and _BARE_CUE.search(without_marks(text[-100:])):
        runs_on = text.startswith(_RUN_ON_START)
        return list((_RUN_ON_HEADER if runs_on else _BARE_HEADER).finditer(text + "\n"))
    return list(_HEADER.finditer(text)) if "<" in text or "[INST]" in text else []


def _text(text: str) -> list[Json] | None:
    headers = _headers(text)
    if len(headers) < 2:
        return None
    # DeepSeek's system message has no header. Before any other's, text is quoting a template.
    preamble = _BOUNDARY.sub("", text[: headers[0].start()]).strip()
    if preamble and "\uff5c" not in headers[0][0]:
        return None
    ends = [header.start() for header in headers[1:]] + [len(text)]
    messages = [{"role": "system", "content": preamble}] * bool(preamble)
    for header, end in zip(headers, ends, strict=True):
        name = header[header.lastindex or 0].lower()
        content = _BOUNDARY.sub("", text[header.end() : end]).strip()
        # The last header only cues the reply, and may open or skip its reasoning.
        if without_marks(content).strip():
            messages += _turn(_BRACKETS.get(name, name), content)
    return messages


def _turn(role: str, content: str) -> list[Json]:
    """A template writes calls into the assistant's text, and their results into the user's."""
    found = list(_TOOL_TAG.finditer(content))
    rest = _TOOL_TAG.sub("", content).strip()
    if found and role in ("user", "tool") and not rest:
        return [{"role": "tool", "content": tag[2].strip()} for tag in found]
    calls = [decoded(tag[2]) for tag in found if tag[1] == "call"]
    are_calls = all(isinstance(call, dict) and call.get("name") for call in calls)
    if found and role == "assistant" and are_calls and len(calls) == len(found):
        return [{"role": role, "content": rest, "tool_calls": calls}]
    return [{"role": role, "content": content}]


def _rollout(row: Fields) -> None:
    """verl's `output` goes on from its `input`, through each tool's result and the next header."""
    prompt, output = row.get("prompt", row.get("input")), row.get("response", row.get("output"))
    if not isinstance(prompt, str) or not prompt.startswith(_BARE_START) or not _text(prompt):
        return
    row.take("prompt", "input")
    if isinstance(output, str) and ("response" not in row or row.sources("response") == {"output"}):
        gap = "\n\n" if prompt.startswith(_RUN_ON_START) else "\n"
        whole = f"user{gap}-\nassistant{gap}{left_open(prompt)}{output}\nassistant{gap}"
        goes_on = "</tool_call>" in output or f"assistant{gap}" in output
        turns = (_text(whole) or [])[1:] if goes_on else []
        row.take("response", "output", turns or output, replace=True)


def _row(row: Fields) -> None:
    _rollout(row)
    text = row.find("text")
    if row.awaits_prompt and isinstance(text, str) and _text(text):
        row.take("messages", "text")
    prompt = row.get("prompt")
    if not (isinstance(prompt, str) and row.has("question") and "answer" in row):
        return
    if _text(prompt):
        row.take_reply("answer")
        if as_text(row.find("question")).strip() in prompt:
            row.origins["prompt"] = "question + prompt"
    elif row.has("question_id") and "coherence" in row:  # A template that is not known here.
        row.take_reply("answer")
        row.take("prompt", "question", replace=True)


FAMILY = Family("chat template", columns=("text", "question", "input"), row=_row, text=_text)
