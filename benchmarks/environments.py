"""A virtual environment for each peer, kept in a cache folder until its packages change."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "judgekit-benchmarks"

_CONSTRAINTS = ROOT / "constraints.txt"
# The openai loops get the same versions of openai and aiohttp as judgekit.
_AS_TESTED = ["--constraint", str(_CONSTRAINTS)]

PACKAGES = {
    "openai": [*_AS_TESTED, "openai[aiohttp]"],
    "autoevals": ["autoevals==0.4.1", "openai[aiohttp]"],
    "pydantic-evals": ["pydantic-evals==2.62.0", "pydantic-ai-slim[openai]"],
    # Inspect fails to start with agent-client-protocol 1, which its own requirements allow.
    "inspect": ["inspect-ai==0.3.285", "openai", "agent-client-protocol<1"],
    "deepeval": ["deepeval==4.3.1"],
}


def environment(name, cache=CACHE):
    """The `bin` folder of an environment, which is built or brought up to date if need be."""
    folder, packages = cache.resolve() / name, PACKAGES[name]
    recipe = " ".join([sys.version, *packages])
    if str(_CONSTRAINTS) in packages:
        recipe += _CONSTRAINTS.read_text()
    built = folder / "recipe.txt"
    before = built.read_text() if built.exists() else ""
    if before != recipe:
        print(f"Building {folder}", file=sys.stderr)
        uv, python = shutil.which("uv"), folder / "bin" / "python"
        venv.create(
            folder, clear=not before.startswith(sys.version), symlinks=True, with_pip=not uv
        )
        with_uv = [uv, "pip", "install", "--python", python, "--compile-bytecode"]
        with_pip = [python, "-m", "pip", "install"]
        subprocess.run([*(with_uv if uv else with_pip), "--quiet", *packages], check=True)
        built.write_text(recipe)
    return folder / "bin"
