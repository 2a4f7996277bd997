"""What the speed benchmarks share: their rows, their server, and the cost of a whole process.

It imports little, since on Linux a child's peak memory starts from its parent's.
"""

import http.client
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

HERE = Path(__file__).resolve().parent
CONCURRENCY = 64

_PROMPT = "About ticket {}: my parcel was due on Monday and has not come. What can I do now?"
_RESPONSE = (
    "I am sorry that it is late. The carrier last scanned it at the depot on Sunday, so it is most "
    "likely held there. I have asked them to trace it, and will write to you by tomorrow evening. "
    "If they cannot find it, you can choose a replacement by express post or a full refund."
)


def write_rows(path, count):
    with path.open("w", encoding="utf-8") as file:
        for n in range(count):
            row = {"id": str(n), "prompt": _PROMPT.format(n), "response": _RESPONSE}
            print(json.dumps(row), file=file)


def score_command(judgekit, rows, url):
    """It leaves results.jsonl and the store in the folder where it runs."""
    judge = ["--judge=openai:gpt-4.1", f"--base-url={url}", f"--concurrency={CONCURRENCY}"]
    output = ["--out=results.jsonl", "--json"]
    return [*judgekit, "score", HERE / "helpfulness.jinja", rows, *judge, *output]


class Server:
    """server.py, in a process of its own."""

    def __enter__(self):
        command = [sys.executable, HERE / "server.py"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self._port = int(self._process.stdout.readline())
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.communicate()

    def url(self, shape="number"):
        return f"http://127.0.0.1:{self._port}/{shape}/v1"

    def start(self, **settings):
        self._call("POST", "/start", json.dumps(settings))

    def count(self):
        return self._call("GET", "/count")

    def _call(self, *request):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request(*request)
            return json.load(connection.getresponse())


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    finished: bool
    """False if the process was ended at its time limit."""
    output: str


def measure(command, folder, *, limit=None, settings=None):
    """Run a command in `folder`, which is also its home. It sees none of your keys or proxies."""
    env = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **(settings or {})}
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, **streams)
        timer = threading.Timer(limit, os.kill, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        cut = limit is not None and seconds >= limit and process.returncode == -signal.SIGKILL
        output.seek(0)
        errors.seek(0)
        if process.returncode and not cut:
            said = (output.read() + errors.read())[-3000:]
            sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{said}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak, not cut, output.read())


def require(what, found, expected):
    """A time means nothing unless the work was done."""
    if found != expected:
        sys.exit(f"{what}: expected {expected}, but found {found}.")


def verdict(met):
    return "met" if met else "MISSED"
