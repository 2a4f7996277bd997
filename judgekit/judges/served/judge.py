"""The judge behind a server, which speaks a chat API or a decision API."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from judgekit.errors import RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Failure, Identity, Reply, Request
from judgekit.judges.served.chat import ChatApi
from judgekit.judges.served.decisions import MOST_LEVELS, DecisionApi
from judgekit.judges.served.endpoint import find_endpoint, without_secrets
from judgekit.judges.served.metadata import Metadata, describe, ollama_context
from judgekit.judges.served.negotiation import Negotiation
from judgekit.judges.served.problems import Problem
from judgekit.judges.served.replies import read_embeddings
from judgekit.values import digest

log = logging.getLogger(__name__)

_TEXTS_PER_REQUEST = 64
_FROM_USER = ("base_url", "api_version", "adapter", "extra_body")
_FROM_SERVER = ("server", "weights")


@dataclass
class _OnLoop:
    """What cannot outlive an event loop."""

    loop: asyncio.AbstractEventLoop
    describing: asyncio.Lock
    api: ChatApi | DecisionApi | None = None
    second_look: Metadata | None = None


class ServedJudge:
    bills_attempts = True

    def __init__(self, config: JudgeConfig, *, offline: bool = False) -> None:
        """If `offline`, its server is not asked for its weights. OpenAI names none either."""
        self._config = config
        self._endpoint = find_endpoint(config)
        self._negotiation = Negotiation()
        self._metadata = Metadata() if offline else None
        self._assumed: Identity | None = None
        """Who the judge was taken to be while its server was down."""
        self._current: _OnLoop | None = None

    async def identify(self) -> Identity:
        return self._assumed or self._identity(await self._describe())

    async def recall(self, earlier: Sequence[Identity]) -> Identity | None:
        """If the server is down, take it for the first of `earlier` at its address, and say so."""
        metadata = await self._describe()
        identity, where = self._identity(metadata), self._endpoint.redact(self._endpoint.base)
        if not metadata.down:
            if metadata.incomplete:
                log.warning(
                    "%s did not say which weights it serves. Replies that were stored when it did "
                    "say are not reused, and any that are reused may be another model's.",
                    where,
                )
            return None
        last = next((old for old in earlier if _address(old) == _address(identity)), None)
        if last is None:
            log.warning("%s is not answering, so which weights it serves is not known.", where)
            return identity
        said = {name: last.settings[name] for name in _FROM_SERVER if name in last.settings}
        log.warning(
            "%s is not answering. Using the stored replies of the model that it last served: %s.",
            where,
            said.get("weights", identity.model),
        )
        self._assumed = identity.replace(
            fingerprint=last.fingerprint,
            settings=identity.settings | said,
            context_tokens=identity.context_tokens or last.context_tokens,
            most_levels=last.most_levels,
        )
        return self._assumed

    def _identity(self, metadata: Metadata) -> Identity:
        config, endpoint = self._config, self._endpoint
        query = without_secrets(endpoint.query)
        settings = {
            "base_url": endpoint.redact(endpoint.base),
            "api_version": query.get("api-version"),
            "server": metadata.software,
            "weights": metadata.weights and PurePath(metadata.weights).name,
            "adapter": config.adapter,
            "extra_body": without_secrets(config.extra_body),
        }
        adapters = metadata.adapters_in_use(endpoint.model, config.adapter)
        weights = metadata.weights or metadata.placeholder
        served = endpoint.base, query, endpoint.model, weights, adapters
        kind = endpoint.api if endpoint.decides else "served"
        limited = endpoint.decides and metadata.software != "judgekit"
        return Identity(
            name=config.model,
            model=endpoint.model,
            fingerprint=digest(kind, *served, config.adapter, config.extra_body or None),
            settings={name: value for name, value in settings.items() if value},
            context_tokens=config.context_tokens or metadata.context_tokens,
            decides=endpoint.decides,
            most_levels=MOST_LEVELS if limited else None,
        )

    async def context_tokens(self) -> int | None:
        """As in the identity, or else Ollama's, which it knows only while the model is loaded."""
        known = (await self.identify()).context_tokens
        if known is None and (await self._describe()).software == "ollama":
            return await ollama_context(self._endpoint)
        return known

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        if not requests:
            return []
        api = await self._api()
        if len(requests) == 1:
            return [await api.answer(requests[0])]
        tasks = [asyncio.ensure_future(api.answer(request)) for request in requests]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _TEXTS_PER_REQUEST):
            vectors += await self._embed(texts[start : start + _TEXTS_PER_REQUEST])
        return vectors

    async def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        client = (await self._api()).client
        outcome = await client.send(
            "embeddings",
            # OpenAI refuses an empty string.
            lambda: {"model": self._endpoint.model, "input": [text or " " for text in texts]},
            lambda content: read_embeddings(content, len(texts)),
        )
        if isinstance(outcome, Problem):
            raise RunStopped(f"{self._config.model} gave no embeddings. {outcome.message}")
        return outcome.vectors

    async def close(self) -> None:
        current, self._current = self._on_loop(), None
        if current.api is not None:
            await current.api.client.close()

    def _on_loop(self) -> _OnLoop:
        loop = asyncio.get_running_loop()
        if self._current is None or self._current.loop is not loop:
            self._current = _OnLoop(loop, asyncio.Lock())
        return self._current

    async def _describe(self) -> Metadata:
        if self._metadata is None:
            async with self._on_loop().describing:
                self._metadata = self._metadata or await describe(self._endpoint, self._config)
        return self._metadata

    async def _api(self) -> ChatApi | DecisionApi:
        current, endpoint = self._on_loop(), self._endpoint
        if current.api is None:
            if endpoint.hosted and not endpoint.secrets:
                raise RunStopped(
                    f"{self._config.model} needs a key. Set {endpoint.key_variable}, "
                    "or name another server with --base-url."
                )
            metadata = await self._confirm(await self._describe())
            current.api = current.api or (
                DecisionApi(endpoint, self._config, metadata)
                if endpoint.decides
                else ChatApi(endpoint, self._config, metadata, self._negotiation)
            )
        return current.api

    async def _confirm(self, metadata: Metadata) -> Metadata:
        """A server that was down may be back with other weights, whose replies must not mix in."""
        if (expected := self._assumed) is None:
            return metadata
        current = self._on_loop()
        async with current.describing:
            again = current.second_look = current.second_look or await describe(
                self._endpoint, self._config
            )
        if self._identity(again).fingerprint == expected.fingerprint:
            return again
        why = (
            "does not answer, and the store lacks some replies. Check that the server is running"
            if again.down
            else "was not answering when the run began, and now names other weights. Run again"
        )
        raise RunStopped(self._endpoint.redact(f"{self._endpoint.base} {why}."))


def _address(identity: Identity) -> list[object]:
    return [identity.settings.get(name) for name in _FROM_USER]
