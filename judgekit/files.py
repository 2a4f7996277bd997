"""Where bundled data lies, and how files are read and written."""

import gzip
import io
import json
import os
import re
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal, TextIO

from typing_extensions import TypeIs

from judgekit.errors import InputError, RunStopped

PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
_STDIN, _STDOUT = 0, 1
# How the files begin that no command can make again for free.
_NEVER_REPLACED = {
    "holds people's labels": re.compile(rb'[^\n]*"format_version"[^\n]*"label_id"'),
    "is a store or another database": re.compile(rb"SQLite format 3\0"),
}


def is_path(value: object) -> TypeIs[PathLike]:
    """As opposed to rows, results or a report in memory."""
    return isinstance(value, str | os.PathLike)


def bundled(folder: Literal["rubrics", "schemas", "golden", "profiles"]) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    in_wheel = _PACKAGE / "bundled" / folder
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / folder


def file_or_shipped(name: PathLike, kind: str, folder: str = "") -> PathLike:
    """The file of that name, or else the set of that name in a folder of `golden`."""
    sets = {path.stem: path for path in sorted((bundled("golden") / folder).glob("*.json*"))}
    if os.path.isfile(name):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return name
    if (text := os.fspath(name)) not in sets and not os.access(name, os.F_OK):
        raise InputError(
            f"{text[:300]} is not a file or a {kind}. The {kind}s are {', '.join(sets)}."
        )
    return sets.get(text, name)


def was_built_in(name: str, version: str) -> bool:
    """Whether this version of a rubric is older than all that are bundled."""
    folders = (folder for folder in bundled("rubrics").iterdir() if folder.name == name)
    kept = [int(file.stem) for folder in folders for file in folder.glob("*.jinja")]
    return version in map(str, range(1, min(kept, default=0)))


@contextmanager
def open_text(path: PathLike, *, errors: str = "strict") -> Iterator[TextIO]:
    """Unicode text, or gzip of it. The name does not decide: 0.1.0 wrote plain `.gz` files."""
    try:
        with Path(path).open("rb") as file:
            raw = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            with io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors) as text:
                yield text
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a gzip file that is cut short or damaged.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise not_utf8(path) from error


def not_utf8(name: PathLike) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it as UTF-8 (in Excel, as CSV UTF-8).")


def read_text(path: PathLike) -> str:
    with open_text(path) as file:
        return file.read()


def check_outputs(*paths: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a file that cannot be written, and one that must not be replaced.

    Those are an input, the file behind stdin, labels, a store and another output. It leaves
    nothing behind, so work that costs money can begin with it.
    """
    sources = [Path(other) for other in inputs]
    for number, path in enumerate(paths):
        try:
            _check_output(path, sources, paths[:number])
        except OSError as error:
            raise _cannot_write(path, error) from error


def _check_output(path: PathLike, inputs: Sequence[Path], others: Sequence[PathLike]) -> None:
    target = Path(path).resolve()
    with suppress(FileNotFoundError):
        target.stat()  # Such as a name that is too long, or a file in place of a folder.
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if _is_device(target):
        return
    if any(_same_file(target, Path(other)) for other in others):
        raise InputError(f"{path} is named for two outputs. Give each its own file.")
    is_input = _is_behind(_STDIN, target) or any(_same_file(target, each) for each in inputs)
    if what := "is an input" if is_input else _irreplaceable(target):
        raise InputError(f"{path} {what}, and would be overwritten. Choose another name.")
    TemporaryFile(dir=next(folder for folder in target.parents if folder.exists())).close()


def _cannot_write(path: PathLike, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}.")


def check_stdout(inputs: Iterable[PathLike]) -> None:
    """After `>> FILE`, a command that reads FILE would go on to read its own output."""
    for path in (*inputs, "/dev/stdin"):
        if _is_behind(_STDOUT, Path(path)):
            raise InputError(f"{path} is an input, and stdout would add to it. Use another file.")


@contextmanager
def atomic_write(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> Iterator[TextIO]:
    """Write a text file that takes its name only when whole, if `check_outputs` allows it.

    A name that ends in `.gz` is compressed, and a file that is replaced keeps its permissions.
    """
    check_outputs(path, inputs=inputs)
    target = Path(path).resolve()
    # A device or pipe, such as /dev/null, must be written to and not replaced.
    in_place = _is_device(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # A spool with no name leaves nothing behind when a long run is killed.
        file = (
            target.open("w", encoding="utf-8", newline="")
            if in_place
            else TemporaryFile("w+", encoding="utf-8", newline="", dir=target.parent)  # noqa: SIM115
        )
    except OSError as error:
        raise _cannot_write(path, error) from error
    try:
        with file:
            yield file
            if not in_place:
                _publish(file, target)
    except OSError as error:
        raise RunStopped(f"Cannot finish writing {path}: {error.strerror}.") from error


def _publish(spool: TextIO, target: Path) -> None:
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        spool.seek(0)
        with draft.open("wb") as copy:
            if target.exists():
                shutil.copymode(target, draft)
            packed = target.suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 6, copy, 0) if packed else nullcontext(copy) as sink:
                shutil.copyfileobj(spool.buffer, sink)
            copy.flush()
            os.fsync(copy.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return one == other.resolve()


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _is_behind(descriptor: int, path: Path) -> bool:
    with suppress(OSError):
        opened = os.fstat(descriptor)
        return stat.S_ISREG(opened.st_mode) and os.path.samestat(opened, path.stat())
    return False


def _irreplaceable(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(256)
        return next((what for what, mark in _NEVER_REPLACED.items() if mark.match(start)), None)
    return None
