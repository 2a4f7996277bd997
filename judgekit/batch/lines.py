"""The lines of a batch's files. Their bodies are those of ordinary calls."""

import json
from dataclasses import dataclass

from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Failure, Reply, Request
from judgekit.judges.served import dialect
from judgekit.judges.served.bodies import Adjustments, Body, chat_body
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.metadata import Metadata
from judgekit.judges.served.problems import diagnose
from judgekit.judges.served.replies import read_completion
from judgekit.values import Usage, json_or

CHAT = "/v1/chat/completions"

_NO_STATUS = 500  # a request that never ran, as in an expired batch, may well work next time


@dataclass(frozen=True)
class ReplyLine:
    key: str
    status: int
    body: bytes


@dataclass(frozen=True)
class Again:
    """No reply yet, though asking again may bring one."""

    message: str
    changes: Adjustments
    """What to send differently. Empty if the same request may work."""
    usage: Usage


def read_line(line: bytes) -> ReplyLine | None:
    """None if the line is not a reply, as when it is cut short."""
    match entry := json_or(line):
        case {"custom_id": str(key), "response": {"status_code": int(status), **response}}:
            body = response.get("body") or _as_error(entry.get("error"))
        case {"custom_id": str(key), "error": error} if error:
            status, body = _NO_STATUS, _as_error(error)
        case _:
            return None
    return ReplyLine(key, status, json.dumps(body).encode())


def _as_error(error: object) -> object:
    """Beside the response, OpenAI gives an error's fields, and vLLM text or a whole error body."""
    return error if isinstance(error, dict) and "error" in error else {"error": error}


@dataclass(frozen=True)
class Lines:
    """Writes requests for one judge, and reads what came of them."""

    config: JudgeConfig
    endpoint: Endpoint

    def write(self, key: str, request: Request, adjusted: Adjustments) -> str:
        """ASCII, so that its length is its size."""
        body = self.body(request, adjusted)
        entry = {"custom_id": key, "method": "POST", "url": CHAT, "body": body}
        return json.dumps(entry, separators=(",", ":")) + "\n"

    def read(
        self, line: ReplyLine, request: Request, adjusted: Adjustments
    ) -> Reply | Failure | Again:
        prefill = "" if "prefill" in adjusted else request.prefill
        context, usage = self.config.context_tokens, Usage(requests=1)
        if line.status == 200 and (reply := read_completion(line.body, prefill)):
            starved = reply.cut_off and reply.thought
            if starved and (changes := dialect.after_thinking(adjusted, context)):
                return Again("Thinking left no room for the answer.", changes, reply.usage)
            return reply.as_reply(self.endpoint, adjusted, reply.usage)
        problem = diagnose(line.status, {}, line.body, self.endpoint.redact)
        changes = dialect.after_problem(problem, self.body(request, adjusted), adjusted, context)
        if problem.is_passing or not changes.items() <= adjusted.items():
            return Again(problem.message, changes, usage)
        return problem.as_answer(usage)

    def body(self, request: Request, adjusted: Adjustments) -> Body:
        model = Metadata().choose(self.endpoint.model, request.adapter or self.config.adapter)
        return model | chat_body(request, adjusted) | (self.config.extra_body or {})
