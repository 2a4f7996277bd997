"""Where a server is, how to sign in to it, and which strings must never be shown."""

import base64
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from judgekit.errors import InputError
from judgekit.judges.config import DECISION_APIS, SERVED, JudgeConfig

OPENAI_URL = "https://api.openai.com/v1"
TYPESAFE_URL = "https://api.typesafe.ai/v1"

URL_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "decisions": "OPENAI_BASE_URL",
    "systemone": "TYPESAFE_BASE_URL",
    "ollama": "OLLAMA_HOST",
}

_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# A URL that is copied from a portal ends in one operation, which need not be the one wanted.
_OPERATION = re.compile(r"/(chat/completions|responses|decisions|systemone)$")
_SECRET_NAME = re.compile(r"key|secret|sig|pass|auth|code|token(?![si])", re.IGNORECASE)
_KEY_SHAPE = re.compile(r"\bsk-[\w*-]{8,}")  # OpenAI echoes a key with its middle starred out
_SHORTEST_SECRET = 4  # hiding a placeholder key such as "x" would make messages unreadable
_SHORTEST_KEY = 12  # a shorter secret may be part of an ordinary word
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[\d.]+")
_WORD_START = r"(?<!\w)|\\[nt]"  # In JSON, a line ends in a letter.
_CALLED_A_KEY = (
    r"(?i:(?<![a-z])(?:bearer|(?:api.?)?key|token|password|secret|authorization)"
    r"(?: is| was| provided)?[\s:=\\\"'`(]{1,6})"
)


@dataclass(frozen=True)
class Endpoint:
    model: str
    base: str
    """The API's URL with no credentials, query or final slash."""
    api: str
    """What stands before the colon in the judge's name."""
    azure: bool
    key_variable: str
    query: dict[str, str] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    """Empty if nothing is sent that could be a key."""

    @property
    def hosted(self) -> bool:
        return self.azure or self.base in (OPENAI_URL, TYPESAFE_URL)

    @property
    def ollama(self) -> bool:
        return self.api == "ollama"

    @property
    def decides(self) -> bool:
        return self.api in DECISION_APIS

    def url(self, path: str, **more: str) -> str:
        """A path under the API, or with a leading slash, under the server's root."""
        start = self.base.removesuffix("/v1") if path.startswith("/") else f"{self.base}/"
        return start + path + (f"?{urlencode(self.query | more)}" if self.query or more else "")

    def redact(self, text: str) -> str:
        """A message of the server's or ours, fit to be shown."""
        text = self.without_keys(text)
        for secret in self.secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text)
        return _KEY_SHAPE.sub("[hidden]", text)

    def without_keys(self, text: str) -> str:
        """A judge's reply with its secrets hidden."""
        for secret in self.secrets:
            if secret in text:
                text = re.sub(_echo_of(secret), r"\1[hidden]", text)
        return text


def _echo_of(secret: str) -> str:
    """A pattern for a secret where it cannot be ordinary text. Its group is what precedes it."""
    if len(secret) >= _SHORTEST_KEY:
        return f"(){re.escape(secret)}"
    is_ordinary = len(secret) < _SHORTEST_SECRET or _WORD_OR_NUMBER.fullmatch(secret)
    return rf"({_CALLED_A_KEY if is_ordinary else _WORD_START}){re.escape(secret)}(?!\w)"


def _account_headers() -> dict[str, str]:
    """The headers that OpenAI's own clients take from the environment."""
    lines = [
        f"OpenAI-Organization: {os.environ.get('OPENAI_ORG_ID', '')}",
        f"OpenAI-Project: {os.environ.get('OPENAI_PROJECT_ID', '')}",
        *os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines(),
    ]
    pairs = (map(str.strip, line.split(":", 1)) for line in lines if ":" in line)
    return {name: value for name, value in pairs if value and name.lower() != "authorization"}


def without_secrets(fields: Any) -> Any:
    """A JSON value without any field, at any depth, whose name suggests a key or password."""
    if isinstance(fields, dict):
        return {k: without_secrets(v) for k, v in fields.items() if not _SECRET_NAME.search(k)}
    return list(map(without_secrets, fields)) if isinstance(fields, list) else fields


def find_endpoint(config: JudgeConfig) -> Endpoint:
    scheme, _, model = config.model.partition(":")
    if scheme not in SERVED or not model:
        raise InputError(f"'{config.model}' names no model. Write openai:MODEL or ollama:MODEL.")
    if scheme in DECISION_APIS and config.adapter:
        raise InputError(f"{config.model} takes no adapter. Give that to its server.")
    ollama, of_openai = scheme == "ollama", scheme in ("openai", "decisions")
    url = web_address((config.base_url or _usual_url(scheme)).strip())
    if url is None or re.search(r"[\x00-\x20\x7f]", url.netloc + url.path):
        # The URL is left out of the message, since it may hold a key.
        raise InputError("The judge's URL is not valid. Write it as http://localhost:8080/v1 is.")
    query = dict(parse_qsl(url.query))
    if config.api_version:
        query["api-version"] = config.api_version
    azure = "api-version" in query or (url.hostname or "").endswith(_AZURE_HOSTS)
    path = _OPERATION.sub("", url.path.rstrip("/"))
    if azure and path in ("", "/openai"):
        dated = query.get("api-version", "v1") not in ("v1", "preview")
        path = f"/openai/deployments/{quote(model)}" if dated else "/openai/v1"
    elif (scheme == "decisions" and not path) or not (of_openai or path.endswith("/v1")):
        path += "/v1"
    variable = config.api_key_env or _usual_variable(scheme, azure)
    # Ollama gets a key only when the config names one.
    key = "" if ollama and not config.api_key_env else _read_key(variable, config)
    headers = (_account_headers() if of_openai else {}) | _sign_in(key, url, azure)
    return Endpoint(
        model=model,
        base=f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{path}",
        api=scheme,
        azure=azure,
        key_variable=variable,
        query=query,
        headers=headers,
        secrets=_secrets(key, url, query, headers),
    )


def _usual_url(scheme: str) -> str:
    named = os.environ.get(URL_VARIABLES[scheme], "")
    if scheme == "ollama":
        return _ollama_url(named.strip().rstrip("/"))
    return named or (TYPESAFE_URL if scheme == "systemone" else OPENAI_URL)


def _ollama_url(host: str) -> str:
    """OLLAMA_HOST as Ollama reads it, where the scheme, the host and the port are each optional."""
    if "://" in host:
        return host
    name, port = re.fullmatch(r"(?s)(.*?)(:\d+(?:/.*)?)?", host).groups()  # type: ignore[union-attr]
    return f"http://{'localhost' if name in ('', '0.0.0.0', '[::]') else name}{port or ':11434'}"


def web_address(url: str) -> SplitResult | None:
    """The parts of a URL, if it is one that can be called."""
    with suppress(ValueError):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        if parts.scheme in ("http", "https") and host and parts.port != 0:
            return parts
    return None


def _usual_variable(scheme: str, azure: bool) -> str:
    if scheme == "systemone":
        return "TYPESAFE_API_KEY"
    if scheme == "ollama":
        return "the variable that api_key_env names"
    if azure and (os.environ.get("AZURE_OPENAI_API_KEY") or not os.environ.get("OPENAI_API_KEY")):
        return "AZURE_OPENAI_API_KEY"
    return "OPENAI_API_KEY"


def _read_key(variable: str, config: JudgeConfig) -> str:
    if config.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise InputError("api_key_env takes the name of an environment variable, not the key.")
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Set it again.")
    return key


def _sign_in(key: str, url: SplitResult, azure: bool) -> dict[str, str]:
    headers = {}
    if key:
        headers = {"api-key": key} if azure else {"Authorization": f"Bearer {key}"}
    if url.username is not None:
        pair = unquote(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return headers


def _secrets(
    key: str, url: SplitResult, query: dict[str, str], headers: dict[str, str]
) -> tuple[str, ...]:
    found = {value for name, value in query.items() if name != "api-version"}
    found |= {v.rpartition(" ")[2] for name, v in headers.items() if _SECRET_NAME.search(name)}
    found = {secret for secret in found if len(secret) >= _SHORTEST_SECRET}
    found |= {key, unquote(url.password or url.username or "")} - {""}
    found |= {urlencode({"": secret})[1:] for secret in found}
    return tuple(sorted(found, key=len, reverse=True))
