"""Standard output and error, whatever the locale and whoever reads them."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast


class _Tolerant:
    """A stream whose reader may leave, as `head` does. The command goes on to its own status."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        with self._tolerating():
            self.stream.write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        with self._tolerating():
            self.stream.writelines(lines)

    def flush(self) -> None:
        with self._tolerating():
            self.stream.flush()

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            discard(self.stream)


@contextmanager
def standard_streams() -> Iterator[None]:
    """UTF-8 in any locale, and no failure for a reader that leaves."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    out, errors = (cast(TextIO, _Tolerant(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(errors):
        yield


def results_stream() -> TextIO:
    """Stdout for results that are still being paid for: the run stops if the reader leaves."""
    stdout: TextIO = getattr(sys.stdout, "stream", sys.stdout)
    return stdout


def discard(stream: TextIO) -> None:
    """Python would complain again when it flushes at exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
