"""Embeds whole replies, and keeps the vectors in the store."""

import json
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from judgekit.errors import InputError, RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.embedded.embedder import DEFAULT_EMBEDDER, EmbeddedEmbedder, pieces, pooled
from judgekit.judges.protocol import Embedder
from judgekit.judges.registry import is_embedded, open_judge
from judgekit.judges.tokens import count_by_characters
from judgekit.replaying.consensus.model import Instrument
from judgekit.store.sqlite import Store
from judgekit.values import digest

Vectors = dict[str, Sequence[float]]

_SMALLEST_CONTEXT = 256
_ESTIMATE_MARGIN = 0.7
_TEXTS_AT_ONCE = 256


@dataclass(frozen=True)
class _InPieces:
    """Some servers cut a long input without a word, so none is sent a long one."""

    inner: Embedder
    tokens: float

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        split = [pieces(text, lambda t: count_by_characters(t) <= self.tokens) for text in texts]
        vectors = await self.inner.embed([piece for parts in split for piece in parts])
        if len({len(vector) for vector in vectors}) > 1:
            raise RunStopped("The embeddings server gave vectors of different lengths.")
        return pooled(split, vectors)


async def open_embedder(config: JudgeConfig, exits: AsyncExitStack) -> tuple[Embedder, Instrument]:
    kind, _, model = config.model.partition(":")
    if is_embedded(config):
        local = EmbeddedEmbedder(model or DEFAULT_EMBEDDER)
        return local, Instrument(name=local.source.name, fingerprint=local.source.fingerprint)
    if kind not in ("openai", "ollama") or not isinstance(served := open_judge(config), Embedder):
        raise InputError(
            f"`{config.model}` is not an embedder. Use local, local:HUB_ID_OR_FOLDER, "
            "openai:MODEL, ollama:MODEL, a name from judgekit.toml, or none."
        )
    exits.push_async_callback(served.close)
    tokens = (config.context_tokens or _SMALLEST_CONTEXT) * _ESTIMATE_MARGIN
    fingerprint = digest((await served.identify()).fingerprint, tokens)
    return _InPieces(served, tokens), Instrument(name=config.model, fingerprint=fingerprint)


async def embed(texts: Iterable[str], embedder: Embedder, who: Instrument, store: Store) -> Vectors:
    keys = {text: digest("embedding", who.fingerprint, text) for text in texts}
    vectors = {text: json.loads(kept) for text, key in keys.items() if (kept := store.reply(key))}
    missing = [text for text in keys if text not in vectors]
    for start in range(0, len(missing), _TEXTS_AT_ONCE):
        group = missing[start : start + _TEXTS_AT_ONCE]
        for text, vector in zip(group, await embedder.embed(group), strict=True):
            if not any(vector):
                raise RunStopped(f"{who.name} gave a vector of zeros. Is it an embedding model?")
            vectors[text] = [round(number, 8) for number in vector]
            store.add_reply(keys[text], who.name, json.dumps(vectors[text]))
    return vectors
