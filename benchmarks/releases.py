"""Runs Python on this checkout or on an earlier release, each with its own default model."""

import os
import subprocess
import sys
from pathlib import Path

from timing import HERE, measure

_PASSED_ON = ("HF_", "JUDGEKIT_CACHE_", "XDG_CACHE_", "OMP_", "CUDA_")


def trees(folder, release):
    """The release, unpacked in `folder`, and this checkout."""
    (old := Path(folder, release)).mkdir()
    archive = subprocess.check_output(["git", "-C", HERE.parent, "archive", release])
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    return {f"release {release}": old, "this checkout": HERE.parent}


def python(tree, folder, *arguments):
    """The cost of a whole process. It keeps its store in `folder`, and sees your model caches."""
    settings = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    settings |= {"HOME": str(Path.home()), "PYTHONPATH": str(tree)}
    (work := Path(folder, f"in-{tree.name}")).mkdir(exist_ok=True)
    return measure([sys.executable, *arguments], work, settings=settings)
