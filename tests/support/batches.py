"""OpenAI's Files and Batches APIs on loopback, and a stand-in for vLLM's offline runner."""

import json
from pathlib import Path

from aiohttp import web

from tests.support.judges import PROBED, is_probe
from tests.support.server import Scripted, ScriptedServer, _send, completion, error


def line(key, answer):
    answer = answer if isinstance(answer, Scripted) else Scripted(answer)
    response = {"status_code": answer.status, "request_id": "r", "body": answer.body}
    return {"id": "l", "custom_id": key, "response": response, "error": None}


def vllm_line(key, answer):
    if not isinstance(answer, Scripted):
        return line(key, answer)
    return line(key, Scripted(None, answer.status)) | {"error": answer.body}


def probed(body):
    return completion(PROBED, [{PROBED: 1}])


def run_offline(folder, handler, *, probe=probed, first=None):
    """Answers each request file that has no replies yet. Returns the bodies that it saw."""
    seen = []
    for path in sorted(Path(folder).glob("*.requests.jsonl")):
        out = path.with_name(path.name.replace("requests", "replies"))
        if not out.exists():
            entries = [json.loads(text) for text in path.read_text().splitlines()][:first]
            seen += [entry["body"] for entry in entries]
            answers = [(probe if is_probe(e["body"]) else handler)(e["body"]) for e in entries]
            lines = [vllm_line(e["custom_id"], a) for e, a in zip(entries, answers, strict=True)]
            out.write_text(_jsonl(lines))
    return seen


def _jsonl(lines):
    return "".join(json.dumps(entry) + "\n" for entry in lines)


class BatchServer(ScriptedServer):
    """`handler` answers each batched request, and each ordinary one that is not a probe.

    `ending(requests)` gives a new batch's last state, how many requests it gets through, and its
    errors. `before` and `after` map a step to a function whose answer, if any, replaces the step's.
    """

    def __init__(self, handler, **options):
        super().__init__(
            lambda body: (self.probe if is_probe(body) else self.reply)(body), **options
        )
        self.reply, self.probe = handler, probed
        self.ending = lambda requests: ("completed", len(requests), [])
        self.before, self.after = {}, {}
        self.running = False
        """While true, no batch ends."""
        self.files, self.batches, self.submitted, self.keys = {}, {}, [], set()
        self.deleted = set()

    @property
    def sizes(self):
        return [len(requests) for requests in self.submitted]

    async def _serve(self, request):
        match request.method, request.path.split("/")[2:]:
            case "POST", ["files"]:
                step, given = "upload", await request.post()
            case "POST", ["batches"]:
                step, given = "create", await request.json()
            case "GET", ["batches"]:
                step, given = "list", request.query
            case "GET", ["batches", given]:
                step = "status"
            case "GET", ["files", given, "content"]:
                step = "download"
            case "DELETE", ["files", given]:
                step = "delete"
            case _:
                return await super()._serve(request)
        self.keys.add(request.headers.get("Authorization"))

        def answer(_):
            if instead := self.before.get(step, lambda: None)():
                return instead
            done = getattr(self, f"_{step}")(given)
            return self.after.get(step, lambda: None)() or done

        return await _send(request, await self._answer(answer, None))

    def _keep(self, text):
        self.files[name := f"file-{len(self.files)}"] = text
        return name

    def _upload(self, form):
        assert form["purpose"] == "batch"
        assert isinstance(form["file"], web.FileField)
        assert form["file"].filename.endswith(".jsonl")
        return {"id": self._keep(form["file"].file.read().decode()), "object": "file"}

    def _create(self, body):
        assert (body["endpoint"], body["completion_window"]) == ("/v1/chat/completions", "24h")
        requests = [json.loads(text) for text in self.files[body["input_file_id"]].splitlines()]
        assert len({entry["custom_id"] for entry in requests}) == len(requests) > 0
        assert {(e["method"], e["url"]) for e in requests} == {("POST", body["endpoint"])}
        self.submitted.append(requests)
        state, reached, errors = self.ending(requests)
        lines = [line(e["custom_id"], self.reply(e["body"])) for e in requests[:reached]][::-1]
        good = [entry for entry in lines if entry["response"]["status_code"] == 200]
        bad = [entry for entry in lines if entry not in good]
        if state == "expired":
            late = {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
            bad += [{"custom_id": e["custom_id"]} | late for e in requests[reached:]]
        started = body | {"id": f"batch_{len(self.batches)}", "status": "in_progress"}
        self.batches[started["id"]] = (
            started,
            {
                "status": state,
                "output_file_id": self._keep(_jsonl(good)) if good else None,
                "error_file_id": self._keep(_jsonl(bad)) if bad else None,
                "errors": {"data": errors} if errors else None,
                "request_counts": {
                    "total": len(requests),
                    "completed": len(good),
                    "failed": len(bad),
                },
            },
        )
        return started

    def _list(self, query):
        """One batch a page, behind somebody else's."""
        listed = [{"id": "other", "input_file_id": "theirs"}]
        listed += [started for started, _ in reversed(self.batches.values())]
        start = [b["id"] for b in listed].index(query["after"]) + 1 if "after" in query else 0
        return {"data": listed[start : start + 1], "has_more": start + 1 < len(listed)}

    def _status(self, name):
        started, ended = self.batches[name]
        return started if self.running else started | ended

    def _download(self, name):
        return error(404, "No such file.") if name in self.deleted else self.files[name]

    def _delete(self, name):
        self.deleted.add(name)
        return {"id": name, "object": "file", "deleted": True}
