"""Keeps a store, which holds what judges said of users' texts, from git and from other users."""

import os
import stat
from contextlib import suppress
from pathlib import Path

OWN_FOLDER = ".judgekit"

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def make_folder(store: Path) -> None:
    """A folder that is made here may get the user's files too, so it ignores only the store."""
    try:
        store.parent.mkdir(0o700, parents=True)
    except FileExistsError:
        return
    if store.parent.name != OWN_FOLDER:
        name = "".join(f"\\{c}" if c in "*?[]\\" else c for c in store.name)
        _ignore(store.parent, "/.gitignore", f"/{name}", f"/{name}-*")


def make_private(store: Path) -> None:
    """The store's files, and the folder if it is judgekit's own. Any other folder is the user's."""
    store = store.resolve()
    paths = [Path(f"{store}{suffix}") for suffix in ("", "-wal", "-shm")]
    if store.parent.name == OWN_FOLDER:
        paths.append(store.parent)
        _ignore(store.parent, "*")
    if store.stat().st_mode & stat.S_IWGRP:
        return  # SQLite never makes a file so. Somebody has shared this one on purpose.
    for path in paths:
        with suppress(OSError):  # It is another user's, or the file system has no permissions.
            if (mode := path.stat().st_mode) & _OTHERS:
                path.chmod(mode & ~_OTHERS)


def _ignore(folder: Path, *patterns: str) -> None:
    with suppress(FileExistsError, PermissionError), (folder / ".gitignore").open("xb") as file:
        file.write(os.fsencode("\n".join(("# Written by judgekit.", *patterns, ""))))
