"""How a judge is set up: by options, or by a table in `judgekit.toml`."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from judgekit.values import Value

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"

DECISION_APIS = ("decisions", "systemone")
SERVED = ("openai", "ollama", *DECISION_APIS)


class JudgeConfig(Value):
    model_config = ConfigDict(extra="forbid")

    model: str = "local"
    """`local`, `local:HUB_ID_OR_FOLDER`, or an API and its model, such as `openai:MODEL`."""
    adapter: str | None = None
    """A LoRA adapter for requests that name none."""
    context_tokens: int | None = Field(default=None, gt=0)
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    """Prices are for a million tokens."""

    # Servers
    base_url: str | None = None
    api_key_env: str | None = None
    """The environment variable that holds the key, if not the usual one."""
    api_version: str | None = None
    """Azure's `api-version`."""
    extra_body: dict[str, Any] | None = None
    concurrency: int = Field(default=8, gt=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=120, gt=0)
    """Wall-clock seconds for one attempt."""
    retries: int = Field(default=4, ge=0)

    # The embedded judge
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    cache_megabytes: int = Field(default=3072, ge=0)
    """The most memory that the attention cache may hold between requests."""

    @property
    def is_priced(self) -> bool:
        return self.input_price is not None or self.output_price is not None
