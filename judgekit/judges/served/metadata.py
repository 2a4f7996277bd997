"""What a server says about itself: which weights, which adapters, how much context."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Literal

from judgekit.errors import InputError
from judgekit.judges.config import JudgeConfig
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.problems import Kind, Problem
from judgekit.values import json_or

_SECONDS = 2
_TRIES = 3

_Entry = dict[str, Any]

_NO_ANSWER = object()
"""A failure or a server error. A 404 is an answer: it says that the server has no such path."""


@dataclass(frozen=True)
class Metadata:
    software: Literal["llama-server", "ollama", "sglang", "judgekit"] | None = None
    weights: str | None = None
    context_tokens: int | None = None
    adapters: tuple[tuple[int | str, str], ...] = ()
    """The loaded LoRA adapters, by id and path."""
    incomplete: bool = False
    """Some question got no answer, so the server may have weights that it did not name."""
    down: bool = False
    """No question got an answer."""
    placeholder: str | None = None
    """SGLang's constant digest. Stored replies' keys hold it where no weights are named."""

    def choose(self, model: str, adapter: str | None) -> dict[str, Any]:
        """The fields of a request that pick the model and its adapter."""
        if self.software == "llama-server":
            return {"model": model} | self._scales(adapter)
        if self.software == "sglang" and (adapter := self._sglang_adapter(model, adapter)):
            if adapter not in dict(self.adapters):
                raise self._missing(adapter, "SGLang with --enable-lora --lora-paths NAME=PATH")
            # SGLang reads only what follows the first colon. Any other name gets the base model.
            return {"model": f"{model.partition(':')[0]}:{adapter}"}
        return {"model": adapter or model}  # vLLM and Ollama serve an adapter as a model

    def adapters_in_use(self, model: str, adapter: str | None) -> tuple[tuple[int | str, str], ...]:
        """Those that can change a reply. llama-server is sent a scale for every one."""
        if self.software != "sglang":
            return self.adapters
        chosen = self._sglang_adapter(model, adapter)
        return ((chosen, dict(self.adapters).get(chosen, "")),) if chosen else ()

    def _sglang_adapter(self, model: str, adapter: str | None) -> str | None:
        named = model.rpartition(":")[2]
        return adapter or (named if named in dict(self.adapters) else None)

    def _scales(self, adapter: str | None) -> dict[str, Any]:
        scales = [
            {"id": number, "scale": float(adapter in _names(number, path))}
            for number, path in self.adapters
        ]
        if adapter is not None and not any(entry["scale"] for entry in scales):
            raise self._missing(adapter, "llama-server with --lora FILE")
        return {"lora": scales} if scales else {}

    def _missing(self, adapter: str, start: str) -> InputError:
        loaded = ", ".join(f"{name} ({PurePath(path).name})" for name, path in self.adapters)
        return InputError(
            f"The server has no adapter '{adapter}'. It has: {loaded or 'none'}. Start {start}."
        )


def _names(number: int | str, path: str) -> tuple[str, ...]:
    return str(number), path, PurePath(path).name, PurePath(path).stem


async def describe(endpoint: Endpoint, config: JudgeConfig) -> Metadata:
    if endpoint.hosted:
        return Metadata()
    if endpoint.decides:
        return await _decision_server(endpoint)
    paths = ["/api/tags", "models"] if endpoint.ollama else ["/api/tags", "models", "/props"]
    answers = await _get(endpoint, *paths)
    match answers:
        case [_, _, {"role": "router"}]:
            return await _llama_router(endpoint, config.timeout)
        case [_, _, {"model_path": str(weights), **props}]:
            return await _llama_server(endpoint, weights, props.get("default_generation_settings"))
    tags, models = _entries(answers[0], "models"), _entries(answers[1], "data")
    lost, served = [answer is _NO_ANSWER for answer in answers], config.adapter or endpoint.model
    if _is_sglang(tags, models):  # It also imitates Ollama's API, so it is looked for first.
        found = await _sglang(endpoint, tags, models)
    elif isinstance(answers[0], dict) and isinstance(answers[0].get("models"), list):
        # llama-server imitates this list too, but leaves the digest empty.
        digest = _text(_entry_for(served, tags).get("digest"))
        return Metadata("ollama", digest, incomplete=any(lost) and not digest)
    else:
        size = _size(_entry_for(endpoint.model, models).get("max_model_len"))
        found = Metadata(weights=_loaded_from(served, models), context_tokens=size)
    return replace(found, incomplete=found.incomplete or any(lost), down=all(lost))


async def ollama_context(endpoint: Endpoint) -> int | None:
    """Ollama settles the size when it loads the model, and can tell it only afterwards."""
    (loaded,) = await _get(endpoint, "/api/ps")
    return _size(_entry_for(endpoint.model, _entries(loaded, "models")).get("context_length"))


async def _decision_server(endpoint: Endpoint) -> Metadata:
    """`judgekit serve` answers to any model's name, and says which judge it runs."""
    match await _get(endpoint, "models"):
        case [{"data": [{"owned_by": "judgekit", "id": str(name), "fingerprint": str(which)}]}]:
            return Metadata("judgekit", f"{name}@{which}")
        case [answer] if answer is _NO_ANSWER:
            return Metadata(incomplete=True, down=True)
    return Metadata()


async def _llama_router(endpoint: Endpoint, timeout: float) -> Metadata:
    """It loads the model that is named, and passes the question on to that model's own server."""
    match await _get(endpoint, "/props", timeout=timeout, model=endpoint.model):
        case [{"model_path": str(weights), **props}] if props.get("role") != "router":
            settings = props.get("default_generation_settings")
            return await _llama_server(endpoint, weights, settings, model=endpoint.model)
    return Metadata("llama-server", incomplete=True)


async def _llama_server(
    endpoint: Endpoint, weights: str, settings: object, **query: str
) -> Metadata:
    (listed,) = await _get(endpoint, "/lora-adapters", timeout=_SECONDS, **query)
    adapters = tuple(
        (entry["id"], str(entry.get("path")))
        for entry in _objects(listed)
        if isinstance(entry.get("id"), int)
    )
    size = _size(settings.get("n_ctx")) if isinstance(settings, dict) else None
    return Metadata("llama-server", weights, size, adapters, incomplete=listed is _NO_ANSWER)


def _is_sglang(tags: list[_Entry], models: list[_Entry]) -> bool:
    owners = [model.get("owned_by") for model in models]
    return "sglang" in owners or any("sglang" in str(tag.get("digest")) for tag in tags)


async def _sglang(endpoint: Endpoint, tags: list[_Entry], models: list[_Entry]) -> Metadata:
    """A trainer gives it new weights as it runs, with a new path or a new version."""
    (info,) = await _get(endpoint, "/model_info")
    if info is None:
        (info,) = await _get(endpoint, "/get_model_info")  # as older releases call it
    said = info if isinstance(info, dict) else {}
    parts = _text(said.get("model_path")), _text(said.get("weight_version"))
    weights = "@".join(part for part in parts if part and part != "default")
    return Metadata(
        "sglang",
        weights=weights if weights not in ("", endpoint.model) else None,
        context_tokens=next(filter(None, (_size(m.get("max_model_len")) for m in models)), None),
        adapters=tuple((str(m.get("id")), str(m.get("root"))) for m in models if m.get("parent")),
        incomplete=info is _NO_ANSWER,
        placeholder=_text(_entry_for(endpoint.model, tags).get("digest")),
    )


def _loaded_from(name: str, models: list[_Entry]) -> str | None:
    """vLLM gives the path of a model or an adapter. One that repeats its name tells nothing."""
    entry = _entry_for(name, models)
    base = _entry_for(str(entry.get("parent")), models)
    paths = (
        _text(each.get("root")) for each in (base, entry) if each.get("root") != each.get("id")
    )
    return " + ".join(filter(None, paths)) or None


def _entries(answer: object, key: str) -> list[_Entry]:
    return _objects(answer.get(key) if isinstance(answer, dict) else None)


def _objects(listed: object) -> list[_Entry]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _entry_for(model: str, entries: list[_Entry]) -> _Entry:
    for entry in entries:
        name = str(entry.get("id") or entry.get("name") or entry.get("model")).lower()
        if name in (model.lower(), f"{model.lower()}:latest"):
            return entry
    return {}


async def _get(
    endpoint: Endpoint, *paths: str, timeout: float = _SECONDS, **query: str
) -> list[object]:
    from judgekit.judges.served.transport import Transport  # aiohttp is slow to import.

    async def get(path: str) -> object:
        for attempt in range(_TRIES):
            await asyncio.sleep(0.1 * attempt)
            response = await transport.send(endpoint.url(path, **query))
            if isinstance(response, Problem):
                if response.kind is Kind.UNREACHABLE:
                    break
            elif response.status not in (408, 429, 500, 502, 503, 504):
                return json_or(response.content) if response.ok else None
        return _NO_ANSWER

    transport = Transport(endpoint.base, endpoint.headers, timeout, endpoint.redact)
    async with aclosing(transport):
        return await asyncio.gather(*map(get, paths))


def _size(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
