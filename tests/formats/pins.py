"""What releases have fixed for good. `python -m tests.formats.pins` adds to pins.json."""

import inspect
import json
from pathlib import Path
from typing import Unpack, get_args, get_origin

import click

import judgekit
from judgekit import ray, testing
from judgekit.files import bundled, read_text
from judgekit.judges import protocol
from judgekit.rubric.library import built_in_rubrics
from judgekit.values import digest
from tests.support.commands import all_commands

PINS = Path(__file__).with_name("pins.json")

_NEEDS = "needs "
_INTERNAL = {
    judgekit.Rubric: dir(judgekit.Rubric),
    judgekit.Scorer: ("of", "read", "inputs", "grade"),
}
"""Members that serve the package's own layers, and are no promise."""


def current():
    """For each rubric, name and command, the facts that a user may rely on."""
    pins = {f"rubric {r.name}@{r.version}": [r.hash] for r in built_in_rubrics()}
    # A base makes part of every prompt, and is no part of a rubric's own hash.
    for base in bundled("rubrics").glob("base-*.jinja"):
        pins[f"rubric {base.name}"] = [digest(read_text(base))]
    # Results and calibrations know a profile by its hash, so its head may never change under it.
    for file in bundled("profiles").glob("*/*.json"):
        profile = json.loads(read_text(file))
        facts = [f"hash {profile['hash']}", f"head {digest(profile['head'])}"]
        pins[f"profile {file.parent.name}/{file.stem}"] = facts
    for name, value in _public():
        pins |= _of_class(name, value) if inspect.isclass(value) else {name: _of_function(value)}
    for path, command in all_commands().items():
        pins[" ".join(("judgekit", *path))] = _of_command(command)
    return {name: sorted(facts) for name, facts in sorted(pins.items())}


def broken(pinned, now):
    """Anything may be added but a requirement, and only a requirement may go."""
    for name, facts in pinned.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        old, new = set(facts), set(now[name])
        yield from (f"{name} lost: {f}" for f in sorted(old - new) if not f.startswith(_NEEDS))
        yield from (f"{name} now {f}" for f in sorted(new - old) if f.startswith(_NEEDS))


def _public():
    for module in (judgekit, ray, testing):
        yield from ((f"{module.__name__}.{n}", getattr(module, n)) for n in module.__all__)
    for name, value in inspect.getmembers(protocol, inspect.isclass):
        if value.__module__ == protocol.__name__:
            yield f"{protocol.__name__}.{name}", value


def _of_class(name, kind):
    fields = getattr(kind, "model_fields", {})
    facts = [f"is {base.__name__}" for base in (list, Exception) if issubclass(kind, base)]
    facts += [*fields, *(_NEEDS + field for field in fields if fields[field].is_required())]
    pins = {name: facts}
    for member, value in vars(kind).items():
        if member.startswith(("_", "model_")) or member in _INTERNAL.get(kind, ()):
            continue
        if inspect.isfunction(value) or isinstance(value, classmethod):
            pins[f"{name}.{member}"] = _of_function(getattr(kind, member))
        # Users implement a protocol, so a new method would be a new requirement.
        facts += [member, _NEEDS + member] if getattr(kind, "_is_protocol", False) else [member]
    return pins


def _of_function(function):
    facts = ["async" if inspect.iscoroutinefunction(function) else "sync"]
    parameters = (p for p in inspect.signature(function).parameters.items() if p[0] != "self")
    for place, (name, given) in enumerate(parameters):
        if get_origin(given.annotation) is Unpack:
            facts += get_args(given.annotation)[0].__annotations__
            continue
        facts.append(name)
        if given.kind is given.POSITIONAL_OR_KEYWORD:
            facts.append(f"{name} at {place}")
        if given.default is not given.empty:
            facts.append(f"{name}={given.default!r}")
        elif given.kind not in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
            facts.append(_NEEDS + name)
    return facts


def _of_command(command):
    facts, arguments = [], [p for p in command.params if isinstance(p, click.Argument)]
    for given in command.params:
        is_argument = given in arguments
        names = [f"argument {arguments.index(given) + 1}"] if is_argument else given.opts
        facts += names + given.secondary_opts
        facts += [f"{names[0]} {choice}" for choice in getattr(given.type, "choices", ())]
        facts += [f"{names[0]} is a switch"] * getattr(given, "is_flag", False)
        facts += [f"{names[0]} repeats"] * (given.multiple or given.nargs == -1)
        facts += [_NEEDS + names[0]] * given.required
    return facts


if __name__ == "__main__":
    pins = current()
    if changes := list(broken(json.loads(PINS.read_text()), pins)):
        raise SystemExit("\n".join(["These break a promise, so nothing is written:", *changes]))
    entries = (f" {json.dumps(name)}: {json.dumps(facts)}" for name, facts in pins.items())
    PINS.write_text("{\n" + ",\n".join(entries) + "\n}\n")
