import csv
import gzip
import io
import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

from judgekit.errors import InputError
from judgekit.exporting.api import export
from judgekit.run.api import score
from judgekit.samples import json_files, records, tables
from judgekit.samples.reader import BadRow, Row, is_stream, read_samples, source_files
from tests.support.judges import FakeJudge, says

ROWS = [
    {"id": "1", "prompt": "Tea, or; coffee?", "response": 'Caf\u00e9 "noir"', "label": True},
    {"id": "2", "prompt": "Two\nlines", "response": "", "label": False},
]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


def table(delimiter=",", rows=ROWS):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def saved(name, text):
    data = text.encode() if isinstance(text, str) else text
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)
    return name


def samples(source, **options):
    rows = list(read_samples(source, **options))
    assert all(isinstance(row, Row) for row in rows), rows
    return [row.sample for row in rows]


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(json_files, "_CHUNK", 8)


FILES = {
    "a.jsonl": JSONL,
    "a.JSONL.gz": JSONL,
    "lines.json": JSONL,
    "no-suffix": JSONL,
    "array.json": json.dumps(ROWS),
    "array.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "a.csv": table(),
    "a.csv.gz": table(),
    "semicolons.csv": "sep=;\n" + table(";"),
    "a.tsv": table("\t"),
    "tabs.txt": table("\t"),
    "case.csv": table().replace("id,prompt,response", "ID, Prompt ,RESPONSE"),
    "title.csv": "Responses,,,\nExported on Monday\n,,,\n" + table() + ",,,\n",
    "joined.csv": table(rows=ROWS[:1]) + table(rows=ROWS[1:]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_the_rows_gives_the_same_samples(name):
    assert samples(saved(name, FILES[name])) == samples(ROWS)
    on_windows = "\ufeff" + f"\n{FILES[name]}\n\n".replace("\n", "\r\n")
    assert samples(saved(name, on_windows)) == samples(ROWS)


@pytest.mark.parametrize("name", ["array.json", "array.jsonl", "wrapped.json", "jq.json"])
def test_a_large_document_gives_the_same_samples_as_a_small_one(name, streamed):
    assert samples(saved(name, FILES[name])) == samples(ROWS)


def test_a_large_array_yields_rows_before_its_end_is_read(streamed):
    lines = ",\n".join(map(json.dumps, ROWS * 50))
    rows = read_samples(saved("cut.json", f'[\n{lines}, {{"id": "cut'))
    assert next(rows).where == "cut.json, row 1"
    column = len(json.dumps(ROWS[1])) + 10
    with pytest.raises(InputError, match=f"line 101: not valid JSON.*column {column}"):
        list(rows)


@pytest.mark.parametrize("chunk", range(1, 20))
def test_a_document_is_the_same_wherever_its_chunks_end(chunk, monkeypatch):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    odd = {"label": float("nan"), "least": float("-inf"), "response": "\N{GRINNING FACE}" * 3}
    rows = [ROWS[0], ROWS[1] | odd]
    assert samples(saved("a.json", f"[\n] {json.dumps(rows, indent=1)}")) == samples(rows)


def test_parquet_is_read_and_says_what_to_install(monkeypatch):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.Table.from_pylist(ROWS), "a.parquet")
    assert samples("a.parquet") == samples(ROWS)
    with pytest.raises(InputError, match="as Parquet"):
        samples(saved("b.parquet", "text"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install .*\[parquet\]"):
        samples("a.parquet")


def test_a_data_frame_is_read_by_row():
    frame = pytest.importorskip("pandas").DataFrame(ROWS)
    assert samples(frame) == samples(ROWS)
    assert (is_stream(frame), source_files(frame)) == (False, [])


def test_a_file_may_be_one_conversation():
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}]
    expected = samples({"messages": chat})
    assert samples(saved("chat.txt", "User: Hi\nAssistant: Yo\n")) == expected
    assert samples(saved("chat.json", json.dumps(chat, indent=1))) == expected


def test_cells_may_hold_lists_and_empty_cells_are_no_value():
    chat = json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}])
    row = {"messages": chat, "response": "", "persona": '{"never": ["yo"]}', "trait": ""}
    (sample,) = samples(saved("a.csv", table(rows=[row])))
    assert (sample.response, sample.never[0].word, sample.extra) == ("Yo", "yo", {"trait": None})
    pair = table(rows=[{"Prompt": "p", "Responses": '["a", "b", "c"]'}])
    assert samples(saved("b.csv", pair), pairs=True)[0].responses == ("a", "b", "c")


def test_a_header_is_found_by_its_mapped_columns():
    path = saved("a.csv", "Survey;2024\nFrage;Antwort\nWo?;Hier\n")
    (sample,) = samples(path, columns={"prompt": "Frage", "response": "Antwort"})
    assert (sample.prompt, sample.response) == ("Wo?", "Hier")


def test_tsv_without_quoting_keeps_its_quotes():
    assert samples(saved("a.tsv", 'prompt\tresponse\np\t"Go" now\n'))[0].response == '"Go" now'


@pytest.mark.parametrize(
    "name, text, line, words",
    [
        ("a.jsonl", '\n{"response": "r",}\n' + JSONL, 2, "trailing comma"),
        ("a.jsonl", "```json\n" + JSONL, 1, "Markdown fence"),
        ("a.jsonl", JSONL + '{"response": "cut', 3, "not valid JSON"),
        ("a.jsonl", JSONL + "[" * 100_000, 3, "64 levels"),
        ("a.jsonl", JSONL + '{"a":' * 70 + "1" + "}" * 70, 3, "64 levels"),
        ("a.csv", table() + "3,Hi, there,Yo,true\n", 5, "5 cells and the header 4"),
        ("a.csv", table() + '3,p,"Go" now,true\n', 5, "quote is out of place"),
        ("a.csv", table() + "3,p\n", 5, "'response' is missing"),
        ("a.csv", table() + "Total,,,1\n", 5, "'response' is missing"),
    ],
    ids=range(9),
)
def test_a_bad_row_is_named_by_its_line_and_spares_the_others(name, text, line, words):
    rows = list(read_samples(saved(name, text)))
    (bad,) = [row for row in rows if isinstance(row, BadRow)]
    assert (bad.where, len(rows)) == (f"{name}, line {line}", 3)
    assert words in bad.problem


@pytest.mark.parametrize(
    "name, data, words",
    [
        ("a.csv", "Hi,Yo\nTea?,Yes\n", "line 1: no header"),
        ("a.csv", "prompt,response,Response\n", "repeats 'response'"),
        ("a.csv", 'prompt,response\np,"open\np,r\n', "line 2: a quote is left open"),
        ("a.json", '[\n{"response": "r"}\n{}]', "line 3: not valid JSON"),
        ("a.json", '[\n{"response": "r"},\n]', "line 3: .*trailing comma"),
        ("a.xlsx", b"PK", "as a workbook"),
        ("a.numbers", b"PK", "Export it"),
    ],
    ids=range(7),
)
def test_a_fault_of_the_whole_file_names_its_cause(name, data, words):
    with pytest.raises(InputError, match=words):
        list(read_samples(saved(name, data)))


def test_files_that_cannot_be_read_are_named():
    Path("cut.jsonl.gz").write_bytes(gzip.compress(JSONL.encode())[:-12])
    for name in ("absent.jsonl", "cut.jsonl.gz", "x" * 299):
        assert not is_stream(name)
        with pytest.raises(
            InputError, match=f"Cannot read {name}|{name} is a gzip file that is cut"
        ):
            list(read_samples(name))


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.jsonl.gz", '{"response": "' + "x" * 3_000_000),
        ("a.json.gz", '[{"response": "' + "x" * 3_000_000),
        ("a.csv.gz", 'prompt,response\np,"' + "x\n" * 100_000),
        ("a.json.gz", "[" * 3_000_000),
        ("a.jsonl.gz", JSONL + "\n" * 2000),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(name, text, monkeypatch, streamed):
    for module in (records, json_files, tables):
        monkeypatch.setattr(module, "MAX_ROW_SIZE", 100_000)
    monkeypatch.setattr(records, "MAX_BLANK_LINES", 1000)
    with pytest.raises(InputError, match=r"over the limit|are blank"):
        list(read_samples(saved(name, text)))


def test_a_row_in_memory_that_holds_itself_or_too_much_is_a_bad_row():
    loop = {"response": "r"}
    loop["self"] = loop
    huge = {"response": "r", "parts": ["x" * 2**20] * 33}
    problems = [row.problem for row in read_samples([loop, huge])]
    assert problems == [f"{records.TOO_DEEP}.", f"{records.TOO_LARGE}."]


def test_a_folder_is_its_data_files_in_order():
    for name in ("d/b/2.csv", "d/a.jsonl.gz", "d/.hidden.jsonl", "d/README.md"):
        saved(name, table() if name.endswith("csv") else JSONL)
    assert source_files(["d", ROWS[0], "-"]) == [Path("d/a.jsonl.gz"), Path("d/b/2.csv")]
    assert [sample.id for sample in samples("d")] == ["1", "2", "1~2", "2~2"]
    Path("empty").mkdir()
    with pytest.raises(InputError, match="has no"):
        samples("empty")


@pytest.mark.parametrize("start", [JSONL.partition("\n")[0], table(rows=ROWS[:1]).rstrip()])
def test_stdin_gives_a_row_as_soon_as_it_arrives(start, monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # Waiting for more would fail here, instead of hanging.
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        rows = read_samples("-")
        pipe.write(f"{start}\n".encode())
        assert next(rows).sample == samples(ROWS)[0]
        pipe.write(f"{start.splitlines()[-1]}\n".encode())
        assert next(rows).sample.id == "1~2"
        rows.close()


def test_a_stream_is_recognised_without_being_consumed():
    rows = iter(ROWS)
    os.mkfifo("pipe")
    assert all(map(is_stream, ["-", ["a.jsonl", "-"], "pipe", rows]))
    assert not any(map(is_stream, [ROWS, ROWS[0], Path(saved("a.jsonl", JSONL))]))
    assert (source_files(rows), list(rows)) == ([], ROWS)


@pytest.mark.parametrize("title", ["Prompt, response, and label, May\n", "id,label\n,,,\n\n"])
def test_a_title_that_names_columns_is_not_the_header(title):
    assert samples(saved("titled.csv", title + table())) == samples(saved("plain.csv", table()))


def test_a_text_file_that_opens_with_a_bracket_is_not_taken_for_json():
    (sample,) = samples(saved("chat.txt", "[3 May]\nUser: Tea?\nAssistant: Yes\n"))
    assert sample.response == "Yes"


def test_wrapped_rows_with_other_names_get_the_hint_for_their_column():
    (row,) = read_samples(saved("a.json", '{"data": [{"question": "Tea?", "answer": "Yes"}]}'))
    assert "--map response=answer" in row.problem


def test_judgekits_own_files_in_an_input_folder_are_skipped_with_a_notice():
    saved("logs/a.jsonl", JSONL)
    judge = FakeJudge(lambda request: says({"80": 1}))
    first = score("coherence@1", "logs", judge=judge, store=False)
    first.save("logs/results.jsonl")
    export(first, "logs/golden.jsonl", format="golden")
    export(first, "logs/table.csv", format="csv")
    assert source_files("logs") == [Path("logs/a.jsonl")]
    assert "'golden.jsonl', 'results.jsonl', 'table.csv'" in next(read_samples("logs")).notices[0]
    assert len(samples("logs/golden.jsonl")) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl", "a.jsonl.gz"])
def test_unicode_text_is_read_as_excel_and_powershell_save_it(encoding, name):
    rows = [{"prompt": "Is the cr\u00eape ready?", "response": "\u4e5d\u6642, for \u20ac4."}]
    text = json.dumps(rows[0], ensure_ascii=False) if "jsonl" in name else table(rows=rows)
    data = (text.replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n").encode(encoding)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert samples(name) == samples(rows)


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
def test_a_code_page_is_not_guessed_but_refused_with_the_way_to_save_it(encoding):
    rows = [{"prompt": "Is the cr\u00eape ready?", "response": "It\u2019s \u20ac4."}]
    with pytest.raises(InputError, match=r"a\.csv is not UTF-8 text.* as CSV UTF-8"):
        samples(saved("a.csv", table(rows=rows).encode(encoding)))


def test_a_title_above_json_lines_is_skipped_but_a_cut_row_is_not():
    first, second = read_samples(saved("a.jsonl", "Log of week 3\n\n" + JSONL))
    assert ([first.sample, second.sample], first.where) == (samples(ROWS), "a.jsonl, line 3")
    assert "above the first row" in first.notices[0]
    assert isinstance(next(read_samples(saved("b.jsonl", JSONL[30:]))), BadRow)


def test_a_sillytavern_chat_is_one_conversation():
    lines = [
        {
            "user_name": "Al",
            "character_name": "Ida",
            "create_date": "",
            "note": "",
            "chat_metadata": {},
        },
        {"name": "Al", "is_user": True, "mes": "Hi"},
        {"name": "System", "is_user": False, "is_system": True, "mes": "A note"},
        {"name": "Ida", "is_user": False, "mes": "Yo", "swipes": ["No", "Yo"]},
    ]
    chat = saved("chat.jsonl", "\n".join(map(json.dumps, lines)))
    assert samples(chat) == samples({"prompt": "Hi", "response": "Yo"})


def workbook(**sheets):
    """An OpenDocument workbook, which takes the least XML."""

    def cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        lines = "".join(f"<text:p>{line}</text:p>" for line in value.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    content = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<office:spreadsheet>{content}</office:spreadsheet>")
    return "a.ods"


def test_a_workbook_gives_its_first_sheet_with_a_header_and_names_the_others(monkeypatch):
    cells = [[int(row["id"]), row["prompt"], row["response"], str(row["label"])] for row in ROWS]
    book = workbook(Notes=[["Hello"]], Chats=[["May"], list(ROWS[0]), *cells[::-1]])
    second, first = read_samples(book)
    assert [first.sample, second.sample] == samples(ROWS)
    assert (first.where, "not 'Notes'" in first.notices[0]) == ("a.ods, sheet Chats, row 4", True)
    monkeypatch.setattr(tables, "MAX_WORKBOOK_SIZE", 100)
    with pytest.raises(InputError, match="over the limit"):
        samples(book)


def test_a_hugging_face_data_set_is_read_by_row():
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_list(ROWS)
    assert samples(data) == samples(data.with_format("pandas")) == samples(ROWS)
    assert (is_stream(data), is_stream(data.to_iterable_dataset())) == (False, True)
    with pytest.raises(InputError, match="splits 'train'"):
        samples(datasets.DatasetDict(train=data))
