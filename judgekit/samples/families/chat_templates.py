"""Prompts that a chat template has already rendered, as in the results of Persona Vectors."""

import re

from judgekit.samples.family import Family, Json
from judgekit.samples.fields import Fields, as_text
from judgekit.samples.reasoning import without_marks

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


def _text(text: str) -> list[Json] | None:
    headers = list(_HEADER.finditer(text)) if "<" in text or "[INST]" in text else []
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
            messages.append({"role": _BRACKETS.get(name, name), "content": content})
    return messages


def _row(row: Fields) -> None:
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


FAMILY = Family("chat template", columns=("text", "question"), row=_row, text=_text)
