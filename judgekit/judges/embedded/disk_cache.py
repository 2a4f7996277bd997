"""Tensors that are slow to make, in the user's cache folder: a folder of files for each entry.

An entry counts only if its files match the checksum in its index, which is written last. Writers
hold one lock, and never change a file in place, since another process may have it mapped.
"""

import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs
import torch
import transformers
import xxhash
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from judgekit.errors import InputError
from judgekit.judges.embedded.hardware import cpu_flags
from judgekit.judges.embedded.source import Source
from judgekit.values import digest

log = logging.getLogger("judgekit")

_INDEX = "index.json"
_ENTRY = re.compile(r"[0-9a-f]{32}")
_DEFAULT_GB = "16"

Tensors = dict[str, dict[str, Tensor]]
"""By file, and then by name."""


class DiskCache:
    """One loaded model's entries. None of them is removed to make room for another."""

    def __init__(self, source: Source, dtype: str, checkpoint: Callable[[], None]) -> None:
        """`checkpoint` raises to give up a wait."""
        root = os.environ.get("JUDGEKIT_CACHE_DIR") or platformdirs.user_cache_dir("judgekit")
        self.folder, self.limit = Path(root).expanduser() / "embedded", _limit()
        self._model, self._checkpoint = source.name, checkpoint
        self._key = digest(source.fingerprint, dtype, _arithmetic())
        self._in_use: set[Path] = set()
        self._has_warned = False

    def find(self, what: str, key: object) -> Tensors | None:
        return _read(self._entry(what, key))

    def _entry(self, what: str, key: object) -> Path:
        return self.folder / digest(self._key, what, key)

    def get(
        self, what: str, key: object, make: Callable[[], Tensors], *, personal: bool = False
    ) -> Tensors:
        """The entry, made if it is missing. `what` names it in messages.

        A `personal` entry is made from the user's text, and is for its owner's eyes alone. It is
        not worth a wait: while another process is writing, it is made and not kept.
        """
        entry = self._entry(what, key)
        self._in_use.add(entry)
        if (found := _read(entry)) is not None:
            return found
        if not self.limit:
            return make()
        with ExitStack() as held:
            try:
                held.enter_context(_locked(self.folder, self._checkpoint, waits=not personal))
            except filelock.Timeout:
                return make()
            except OSError as error:
                self._not_kept(what, error)
                return make()
            if (found := _read(entry)) is not None:
                return found
            if (entry / _INDEX).exists():
                log.warning("The copy of %s in %s was damaged, and is made again.", what, entry)
            made = make()
            try:
                self._write(entry, what, made, 0o700 if personal else 0o777)
            except (OSError, SafetensorError) as error:
                shutil.rmtree(entry, ignore_errors=True)
                self._not_kept(what, error)
            return _read(entry) or made

    def _write(self, entry: Path, what: str, tensors: Tensors, mode: int) -> None:
        shutil.rmtree(entry, ignore_errors=True)
        size = sum(part.nbytes for parts in tensors.values() for part in parts.values())
        if (needed := size + sum(map(_size, self._in_use))) > self.limit:
            raise OSError(f"that would take {needed / 1e9:.2g} GB, which is over JUDGEKIT_CACHE_GB")
        self._trim(self.limit - needed)
        if 2 * size > shutil.disk_usage(self.folder).free:
            raise OSError("that would take over half of the free disk space")
        log.info("Keeping %s in %s", what, self.folder)
        entry.mkdir(mode)
        for name, parts in tensors.items():
            save_file(parts, entry / f"{name}.safetensors")
        checksum = _checksum(sorted(entry.glob("*.safetensors")))
        index = {"model": self._model, "holds": what, "checksum": checksum}
        (entry / _INDEX).write_text(json.dumps(index))

    def _trim(self, room: float) -> None:
        """Remove what a killed writer left, and the least recently used entries beyond `room`."""
        others = {path for path in self.folder.glob("*/") if _ENTRY.fullmatch(path.name)}
        for entry in sorted(others - self._in_use, key=lambda path: -path.stat().st_mtime):
            if is_whole := (entry / _INDEX).exists():
                room -= _size(entry)
            if room < 0 or not is_whole:
                shutil.rmtree(entry, ignore_errors=True)

    def _not_kept(self, what: str, error: Exception) -> None:
        if not self._has_warned:
            log.warning(
                "Each start will be slower, since %s cannot be kept in %s: %s. "
                "JUDGEKIT_CACHE_DIR names another folder.",
                what,
                self.folder,
                error,
            )
        self._has_warned = True


def _arithmetic() -> object:
    """All else that can change an entry, down to the rounding of the processor's kernels."""
    code = _checksum(sorted(Path(__file__).parent.glob("*.py")))
    kernels = torch.backends.cpu.get_cpu_capability(), "GenuineIntel" in cpu_flags()
    return code, torch.__version__, transformers.__version__, kernels


def _limit() -> float:
    given = os.environ.get("JUDGEKIT_CACHE_GB") or _DEFAULT_GB
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e9
    raise InputError(f"JUDGEKIT_CACHE_GB takes a number of gigabytes, such as 16, not {given!r}.")


@contextmanager
def _locked(folder: Path, checkpoint: Callable[[], None], waits: bool) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock, said = filelock.FileLock(folder / "lock", timeout=0.2), False
    while not lock.is_locked:
        try:
            lock.acquire()
        except filelock.Timeout:
            if not waits:
                raise
            if not said:
                log.info("Waiting for another process that is preparing a model")
            said = True
            checkpoint()
    try:
        yield
    finally:
        lock.release()


def _read(entry: Path) -> Tensors | None:
    try:
        index = json.loads((entry / _INDEX).read_bytes())
        files = sorted(entry.glob("*.safetensors"))
        if index["checksum"] != _checksum(files):
            return None
        tensors = {file.stem: load_file(file) for file in files}
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError):
        return None
    with suppress(OSError):  # A cache that is read-only still serves.
        os.utime(entry)
    return tensors


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in entry.glob("*"))


def _checksum(files: list[Path]) -> str:
    def of(path: Path) -> tuple[str, str]:
        with path.open("rb") as file:
            return path.name, hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()

    with ThreadPoolExecutor(min(8, torch.get_num_threads())) as threads:
        return digest(*threads.map(of, files))
