from xml.etree import ElementTree

from markdown_it import MarkdownIt

from judgekit.gating.api import gate
from judgekit.gating.formats import to_junit, to_markdown
from tests.support.results import make_result

TEXT = "a | b <img src=x> [link](x) **bold** `code` &amp; ]]> \\| end"


def report_of(*results):
    return gate(
        results, min_pass_rate=1, baseline=[make_result(r.id, passed=True) for r in results]
    )


def test_junit_has_a_case_for_every_row_and_counts_them():
    report = report_of(
        make_result("good", passed=True),
        make_result("bad", passed=False, evidence=[TEXT]),
        make_result("lost", reason="refused"),
    )
    checks, rows = ElementTree.fromstring(to_junit(report))
    assert [rows.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert TEXT in rows.find("testcase[@name='bad']/failure").text
    assert [case.get("name") for case in checks if len(case)] == ["pass_rate"]


def test_junit_stays_well_formed_around_control_characters():
    report = report_of(make_result("a\x00\x1b[31m\uffff", passed=False, evidence=["\x08"]))
    assert ElementTree.fromstring(to_junit(report)).get("failures") == "2"


def test_markdown_shows_users_text_as_text():
    report = report_of(make_result(TEXT, passed=False, critical=["x"], evidence=[f"{TEXT}\n# h"]))
    tokens = MarkdownIt("commonmark").enable("table").parse(to_markdown(report))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close", "hardbreak"}
    assert f"{TEXT} # h" in [child.content for child in inline]


def test_markdown_mentions_nobody_and_links_nowhere():
    text = to_markdown(report_of(make_result(passed=False, evidence=["@team https://x.test #12"])))
    assert not any(part in text for part in ("@team", "https://", "#12"))


def test_markdown_fits_in_a_comment_however_large_the_run():
    results = [
        make_result(f"{i}" + "_" * 900, passed=False, evidence=["*" * 9000]) for i in range(99)
    ]
    text = to_markdown(report_of(*results))
    assert len(text) < 65_536
    assert "And 79 more." in text
