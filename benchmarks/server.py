"""A chat server on loopback that answers after a fixed time, and counts what it is asked.

It prints its port. A client's base URL is /SHAPE/v1, where SHAPE names the reply that it can read.
POST /start begins a new count, and GET /count gives it. Replies are built once and requests are
never parsed, so that the server takes little of the processor from its client.
"""

import asyncio
import json
import math
import re
from dataclasses import dataclass, field

from aiohttp import web

_ROW = re.compile(rb"ticket (\d+)")


def _token(text, probability):
    return {"token": text, "logprob": math.log(probability), "bytes": list(text.encode())}


def _place(texts):
    """Each alternative is half as likely as the one before."""
    top = [_token(str(text), 0.5**rank) for rank, text in enumerate(texts, 1)]
    return top[0] | {"top_logprobs": top}


def _completion(text, score_tokens, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "logprobs": {"content": [_place(score_tokens)]},
        "finish_reason": "tool_calls" if message else "stop",
    }
    usage = {"prompt_tokens": 180, "completion_tokens": 1, "total_tokens": 181}
    about = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "gpt-4.1"}
    return json.dumps(about | {"choices": [choice], "usage": usage}).encode()


def _call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": "call_1", "type": "function", "function": function}
    return _completion(None, _SCORES, tool_calls=[call])


# They fall on both sides of the rubric's pass mark, and the first is the one written.
_SCORES = [*range(80, 30, -5), *range(30, 0, -3)]

REPLIES = {
    "number": _completion("80", _SCORES),
    "autoevals": _call("select_choice", {"choice": "Good"}),
    "pydantic-evals": _call("final_result", {"reason": "Clear.", "pass": True, "score": 0.8}),
    "inspect": _completion("GRADE: C", _SCORES),
    "deepeval": _completion(
        '{"reason": "Clear.", "score": 8}', [*range(8, -1, -1), *"abcdefghijk"]
    ),
}


@dataclass
class Count:
    delay: float = 0
    judging: int = 0
    probes: int = 0
    rows: set = field(default_factory=set)
    in_flight: int = 0
    peak: int = 0


class Server:
    def __init__(self):
        self._count = Count()

    async def start(self, request):
        self._count = Count(**await request.json())
        return web.json_response({})

    async def count(self, request):
        return web.json_response(vars(self._count) | {"rows": len(self._count.rows)})

    async def chat(self, request):
        count = self._count
        if row := _ROW.search(await request.read()):
            count.judging += 1
            count.rows.add(int(row[1]))
        else:
            count.probes += 1
        count.in_flight += 1
        count.peak = max(count.peak, count.in_flight)
        await asyncio.sleep(count.delay)
        count.in_flight -= 1
        reply = REPLIES[request.match_info["shape"]]
        return web.Response(body=reply, content_type="application/json")


async def main():
    app, server = web.Application(), Server()
    app.router.add_post("/start", server.start)
    app.router.add_get("/count", server.count)
    app.router.add_post("/{shape}/v1/chat/completions", server.chat)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
