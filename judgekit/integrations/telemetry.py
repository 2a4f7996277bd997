"""Results as OpenTelemetry `gen_ai.evaluation.result` events, under the GenAI conventions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from judgekit.errors import InputError
from judgekit.results.model import Result

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.logs import Logger, LoggerProvider
    from opentelemetry.sdk.logs import LoggerProvider as SdkProvider

Attributes = dict[str, str | float | bool | tuple[str, ...] | None]

EVENT = "gen_ai.evaluation.result"

_LABELS = {True: "pass", False: "fail", None: None}
_IDS = re.compile(r"(?:0x)?([0-9a-f]{32})-(?:0x)?([0-9a-f]{16})", re.IGNORECASE)
# A rerun from the store yields results far faster than a collector takes them.
_QUEUE = 65_536


@contextmanager
def evaluation_events(provider: LoggerProvider | None = None) -> Iterator[Callable[[Result], None]]:
    """A function to call with each result, which emits an event for it and for each dimension.

    Without your own `provider`, events go over OTLP/HTTP to where the standard
    `OTEL_EXPORTER_OTLP_*` variables point. They hold the judge's explanations, but no
    prompt or response.
    """
    with ExitStack() as stack:
        if provider is None:
            provider = _otlp_provider()
            stack.callback(provider.shutdown)
        yield partial(_emit, provider.get_logger("judgekit"))


def _emit(logger: Logger, result: Result) -> None:
    context = _graded_span(result)
    for attributes in _events(result):
        logger.emit(
            event_name=EVENT,
            timestamp=int(result.timestamp.timestamp() * 1e6) * 1000,
            context=context,
            attributes={key: value for key, value in attributes.items() if value is not None},
        )


def _events(result: Result) -> Iterator[Attributes]:
    rubric, extra = result.rubric, result.sample.extra
    shared: Attributes = {
        "gen_ai.response.id": str(extra.get("response_id") or result.id),
        "gen_ai.conversation.id": str(extra.get("conversation_id") or result.group_id),
        "judgekit.evaluation_id": result.evaluation_id,
        "judgekit.kind": result.kind,
        "judgekit.turn": result.turn,
        "judgekit.rubric.version": rubric.version,
        "judgekit.judge.model": result.judge.model,
        **{f"judgekit.criterion.{name}": str(value) for name, value in rubric.criterion.items()},
    }
    yield shared | {
        "gen_ai.evaluation.name": rubric.name,
        "gen_ai.evaluation.score.value": result.score,
        "gen_ai.evaluation.score.label": _LABELS[result.passed],
        "error.type": result.reason,
        "judgekit.critical": result.critical or None,
        "judgekit.confidence": result.confidence,
        "judgekit.needs_review": result.needs_review,
    }
    for name, dimension in result.dimensions.items():
        yield shared | {
            "gen_ai.evaluation.name": f"{rubric.name}.{name}",
            "gen_ai.evaluation.score.value": dimension.score,
            "gen_ai.evaluation.score.label": _LABELS[dimension.passed],
            "gen_ai.evaluation.explanation": dimension.explanation or None,
        }


def _graded_span(result: Result) -> Context | None:
    """The span that produced the response, if the row has `trace_id` and `span_id`."""
    from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags, set_span_in_context

    extra = result.sample.extra
    ids = _IDS.fullmatch(f"{extra.get('trace_id')}-{extra.get('span_id')}")
    if not ids:
        return None
    span = SpanContext(int(ids[1], 16), int(ids[2], 16), True, TraceFlags(TraceFlags.SAMPLED))
    return set_span_in_context(NonRecordingSpan(span))


def _otlp_provider() -> SdkProvider:
    try:
        from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
        from opentelemetry.sdk.logs import LoggerProvider
        from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    except ImportError as error:
        raise InputError(
            'OpenTelemetry events need the `otel` extra: run pip install ".[otel]" in your clone '
            "of judgekit."
        ) from error
    resource = Resource.create({"service.name": "judgekit"}).merge(OTELResourceDetector().detect())
    provider = LoggerProvider(resource)
    provider.add_log_record_processor(
        BatchLogRecordProcessor(OTLPLogExporter(), max_queue_size=_QUEUE)
    )
    return provider
