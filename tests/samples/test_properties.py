import csv
import json
import re
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judgekit.errors import InputError
from judgekit.samples.fields import ALIASES, FIELDS
from judgekit.samples.reader import Row, read_samples, read_scripts
from judgekit.samples.turns import count_turns, each_turn

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

texts = st.text(alphabet="ab é你,;\t\"'\n[]{}:\\", max_size=12)
words = texts.filter(str.strip)
keys = st.sampled_from(
    [
        *sorted(FIELDS | ALIASES.keys()),
        *("role", "content", "from", "value", "type", "text", "tool_calls", "function", "name"),
        *("input", "word", "pattern", "of", "at_most", "emoji", "Prompt", "self", "extra"),
    ]
)
scalars = st.sampled_from(
    [None, True, 0, -1, 2.5, float("nan"), "", " ", "\ud800", "user", "assistant", "[", "a b"]
)
values = st.recursive(
    scalars | st.just("User: a\nAssistant: b"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
roles = st.sampled_from(["system", "user", "assistant", "tool"])
call = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "f"}}]}
chats = st.lists(
    st.fixed_dictionaries({"role": roles, "content": texts}) | st.just(call), max_size=6
)
bases = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"messages": chats}),
    st.fixed_dictionaries({"prompt": texts, "response": texts}),
    st.fixed_dictionaries({"messages": chats, "responses": st.lists(texts, max_size=3)}),
    st.fixed_dictionaries({"chosen": chats | texts, "rejected": chats | texts}),
)
rows = st.builds(dict.__or__, bases, st.dictionaries(keys, values, max_size=3))


@settings(max_examples=120)
@given(st.lists(rows, max_size=4))
def test_any_row_gives_one_result_with_its_own_id_that_can_be_dumped(rows):
    for reader in (read_samples(rows), read_samples(rows, pairs=True), read_scripts(rows)):
        dumps = [json.loads(row.sample.model_dump_json()) for row in reader]
        assert len({dump["id"] for dump in dumps}) == len(dumps)
        later_responses = [dump for dump in dumps if re.search(r"/(?!1$)\d+$", dump["id"])]
        assert len(dumps) - len(later_responses) == len(rows)


@settings(max_examples=200)
@given(rows, st.booleans())
def test_a_dumped_sample_is_read_as_the_same_sample(row, pairs):
    for first in read_samples(row, pairs=pairs):
        if isinstance(first, Row):
            (second,) = read_samples(first.sample.model_dump(mode="json"), pairs=pairs)
            assert (type(second), second.sample) == (Row, first.sample)


@given(chats, texts)
def test_the_last_turn_is_the_sample_and_every_context_is_a_prefix(messages, response):
    sample = next(read_samples({"id": "c", "messages": messages, "response": response})).sample
    turns = each_turn(sample)
    assert turns[-1] == sample.replace(id=f"c#{count_turns(sample)}")
    assert all(turn.messages == sample.messages[: len(turn.messages)] for turn in turns)


@given(chats, st.lists(texts, min_size=2, max_size=2, unique=True))
def test_swapping_chosen_and_rejected_changes_only_their_order(history, replies):
    shared = [*history, {"role": "user", "content": "?"}]
    a, b = ([*shared, {"role": "assistant", "content": reply}] for reply in replies)
    one, other = (
        next(read_samples({"chosen": chosen, "rejected": rejected}, pairs=True)).sample
        for chosen, rejected in ((a, b), (b, a))
    )
    assert one.responses == tuple(replies)
    assert other == one.replace(responses=tuple(reversed(replies)))


@with_files
@given(
    st.lists(st.tuples(words, words), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([[], [["My export"], []]]),
)
def test_a_table_gives_the_same_samples_as_its_rows(cells, delimiter, encoding, title):
    with Path("t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([*title, ["Prompt", "RESPONSE"], *cells])
    rows = [{"prompt": prompt, "response": response} for prompt, response in cells]
    assert [r.sample for r in read_samples("t.csv")] == [r.sample for r in read_samples(rows)]


pieces = [
    b"prompt",
    b"response",
    b"User:",
    b"\xff",
    b"\xef\xbb\xbf",
    *(bytes([b]) for b in b'[]{}",:;\n\r\0 1'),
]


@settings(with_files, max_examples=200)
@given(
    st.lists(st.sampled_from(pieces)), st.sampled_from(["jsonl", "json", "csv", "tsv", "txt", "gz"])
)
def test_any_bytes_give_rows_or_an_input_error(pieces, suffix):
    path = Path(f"f.{suffix}")
    path.write_bytes(b"".join(pieces))
    with suppress(InputError):
        assert all(row.sample.id and row.where.startswith(path.name) for row in read_samples(path))
