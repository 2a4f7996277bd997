import pytest
from click.testing import CliRunner

from judgekit.calibration.model import load_calibration
from judgekit.cli.main import main
from judgekit.results.labels import labels_path
from judgekit.results.ratings import load_labels
from judgekit.rubric.library import load_rubric
from judgekit.samples.rows import to_sample
from tests.support.browser import (
    SCREENS,
    expect,
    fits_the_width,
    in_view,
    review_server,
    watched_page,
)
from tests.support.chats import chat, graded
from tests.support.results import make_result, with_labels, write_results

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'


def label_rows(page, rows):
    """Pass the good responses and fail the bad ones, by keyboard alone."""
    for row in rows:
        expect(page.locator(".place")).to_have_text(f"Row {row} of 24")
        expect(page.locator(".opinion")).to_have_count(0)
        text = page.locator(".judged .text").inner_text()
        assert text.endswith(MARKUP)
        page.keyboard.press("y" if text.startswith("good") else "n")
        expect(page.locator(".opinion")).to_have_count(1)
        page.keyboard.press("Enter")


def test_labels_given_by_keyboard_survive_a_restart_and_reach_a_calibration(tmp_path, browser):
    qa = load_rubric("persona-qa")
    rows = [
        make_result(
            f"r{n}",
            rubric={"name": qa.name, "version": qa.version, "hash": qa.hash, "scale": (1, 5)},
            score=(4 if n < 15 else 1) + n / 24,
            passed=n < 15,
            sample={"persona": "Be kind.", "response": f"{'good' if n < 15 else 'bad'} {MARKUP}"},
        )
        for n in range(24)
    ]
    path = write_results(tmp_path / "results.jsonl", rows)
    judged = path.read_bytes()
    options = path, "--random", 24, "--reviewer", "qa"
    with watched_page(browser) as page:
        with review_server(*options) as link:
            page.goto(link)
            label_rows(page, range(1, 11))
            expect(page.locator(".place")).to_have_text("Row 11 of 24")
        page.keyboard.press("y")
        expect(page.locator("#error")).to_contain_text("was not saved")
        with review_server(*options) as link:
            page.goto(link)
            expect(page.locator("#count")).to_have_text("10 of 24 labelled")
            expect(page.locator("#warning")).to_contain_text("Earlier labels by qa: 10")
            page.keyboard.press("u")
            expect(page.locator("#error")).to_have_text("There is nothing to undo.")
            page.keyboard.press("ArrowLeft")
            page.keyboard.press("u")
            expect(page.locator("#count")).to_have_text("9 of 24 labelled")
            label_rows(page, range(10, 25))
            expect(page.locator("h1")).to_have_text("Every row is labelled")

    assert path.read_bytes() == judged
    arguments = ["calibrate", "persona-qa", str(path), "--out", "calibration.json"]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code in (0, 1), done.output
    calibration = load_calibration("calibration.json")
    assert calibration.counts.rows == 24
    assert [sum(row) for row in calibration.confusion.counts] == [15, 9]


def test_pairs_stand_side_by_side_and_quick_keys_are_not_lost(tmp_path, browser):
    pair = {"responses": ["first", "second"]}
    rows = [make_result(id, winner="TIE", sample=pair).flag("tie") for id in "abc"]
    path = write_results(tmp_path / "results.jsonl", rows)
    with review_server(path) as link, watched_page(browser) as page:
        page.goto(link)
        left, right = (page.locator(".judged .text").nth(side) for side in (0, 1))
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        on_the_right = "A" if right.inner_text() == "first" else "B"
        for key in ("2", "Enter", "ArrowRight", "t", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text("Skipped rows: 1")
    assert [label and label.label for _, label in with_labels(path)] == [on_the_right, None, "TIE"]


def answer_all(page, choose):
    """By touch or mouse. `choose` is given each response, and names a button."""
    for row in range(1, 5):
        expect(page.locator(".place")).to_have_text(f"Row {row} of 4")
        expect(page.locator("[aria-pressed=true], .opinion")).to_have_count(0)
        page.click(f"#answers button:has-text('{choose(page.inner_text('.judged .text'))}')")
        page.click("#answers button:has-text('Next')")


@pytest.mark.parametrize("screen", SCREENS)
def test_two_people_label_one_file_blind_and_settle_their_dispute(tmp_path, browser, screen):
    path = write_results(tmp_path / "r.jsonl", [make_result(id, passed=True) for id in "abcd"])
    with (
        review_server(path, "--random", 4, "--reviewer", "first") as one,
        review_server(path, "--random", 4, "--reviewer", "second") as other,
        watched_page(browser, viewport=SCREENS[screen]) as page,
    ):
        page.goto(one)
        answer_all(page, lambda text: "Yes")
        expect(page.locator(".finding")).to_have_count(1)
        page.goto(other)
        expect(page.locator("#count")).to_have_text("0 of 4 labelled")
        page.keyboard.press("u")
        expect(page.locator("#error")).to_have_text("There is nothing to undo.")
        answer_all(page, lambda text: "No" if text == "Answer c" else "Yes")
        expect(page.locator(".end")).to_contain_text("Two reviewers agree on 75% (95% interval")
        page.goto(one)
        expect(page.locator(".end")).to_contain_text("Disputed rows: 1.")
        with review_server(path, "--disputed", "--reviewer", "third") as link:
            page.goto(link)
            expect(page.locator(".judged .text")).to_have_text("Answer c")
            expect(page.locator(".fact")).to_have_text(["firstYes", "secondNo"])
            assert in_view(page.locator(".fact").last) and fits_the_width(page)
            page.click("#answers button:has-text('No')")
            expect(page.locator("#count")).to_have_text("1 of 1 settled")
    assert len(load_labels(path)) == 9
    assert [label.label for _, label in with_labels(path)] == [True, True, False, True]


def test_the_graded_reply_is_in_view_under_a_long_persona_and_the_rest_can_be_read(browser):
    graded([chat("long", bad=[12])]).save("r.jsonl")
    with review_server("r.jsonl") as link:
        for size in [*SCREENS.values(), {"width": 1024, "height": 600}]:
            with watched_page(browser, viewport=size) as page:
                page.goto(link)
                reply = page.locator(".judged")
                expect(reply).to_contain_text("Turn 12 · Graded response")
                expect(reply).to_be_in_viewport(ratio=0.99)
                assert in_view(reply.locator(".text")) and in_view(page.locator(".latest .text"))
                assert fits_the_width(page) and page.locator(".scrolls .scrolls").count() == 0
                assert page.locator(".above").count() > 0
                page.locator(".background .text").first.scroll_into_view_if_needed()
                expect(page.locator(".background")).to_contain_text("End of the persona.")
                page.keyboard.press("n")
                expect(page.locator("aside")).to_contain_text("pass the request to billing")
                assert in_view(reply.locator(".text")) and in_view(page.locator("aside h2"))
                page.keyboard.press("u")
                expect(page.locator("#count")).to_have_text("0 of 1 labelled")


def test_a_failed_save_stays_on_the_page_and_an_answer_can_be_repeated_or_changed(
    tmp_path, browser
):
    long = {"messages": [{"role": "user", "content": "The start.\n" + "More.\n" * 200}]}
    rows = [make_result(id, passed=True, sample=long) for id in "ab"]
    path = write_results(tmp_path / "r.jsonl", rows)
    with review_server(path, "--random", 2) as link, watched_page(browser) as page:
        page.goto(link)
        expect(page.locator(".below")).to_have_count(1)
        assert in_view(page.locator(".user .text"))
        labels_path(path).mkdir()
        for key in ("y", "Enter", "ArrowRight"):
            page.keyboard.press(key)
        expect(page.locator(".place")).to_have_text("Row 2 of 2")
        expect(page.locator("#error")).to_contain_text("Your answer to row 1 was not saved")
        labels_path(path).rmdir()
        page.dblclick("#answers button:has-text('Yes')")
        expect(page.locator("[aria-pressed=true]")).to_contain_text("Yes")
        expect(page.locator("#error")).to_be_hidden()
        page.keyboard.press("n")
        expect(page.locator("aside")).to_contain_text("Your answer: No, changed from Yes.")
    assert [label.label for label in load_labels(path)] == [True, False]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_long_pair_is_read_by_keyboard_with_its_persona_in_view(tmp_path, browser, screen):
    table = "| Size | Price |\n|---|---|\n| Small | {} |\n\n" + MARKUP + "\n\nMore." * 80
    row = {"prompt": "Prices?", "persona": "You sell tea.\n" + "Be kind.\n" * 60}
    row["responses"] = ["<think>Guess.</think>" + table.format(4), table.format(5)]
    result = make_result(winner="A").replace(sample=to_sample(row, "compare")[0])
    path = write_results(tmp_path / "r.jsonl", [result])
    with (
        review_server(path, "--random", 1) as link,
        watched_page(browser, viewport=SCREENS[screen]) as page,
    ):
        page.goto(link)
        expect(page.locator("td ins")).to_have_count(2)
        assert in_view(page.locator(".background .text")) and in_view(page.locator(".user .text"))
        assert fits_the_width(page) and page.locator(".judged img, .judged b").count() == 0
        expect(page.locator(".reasoning")).to_be_hidden()
        page.keyboard.press("End")
        expect(page.locator(".prose p").last).to_be_in_viewport()
        page.keyboard.press("m")
        expect(page.locator(".prose").first).to_contain_text("| Size | Price |")
        page.click("summary:has-text('Reasoning')")
        expect(page.locator(".reasoning")).to_contain_text("Guess.")


def test_a_reason_and_a_correction_are_saved(tmp_path, browser):
    criteria = [{"id": "kind", "text": "Be kind.", "verdict": "unmet"}]
    rows = [make_result(id, passed=False, criteria=criteria) for id in "ab"]
    path = write_results(tmp_path / "r.jsonl", rows)
    with review_server(path, "--random", 2) as link, watched_page(browser) as page:
        page.goto(link)
        expect(page.locator(".place")).to_have_text("Row 1 of 2")
        page.keyboard.type("rnot rude, you know\ny")
        page.click(".correctable button")
        expect(page.locator(".correctable .tag")).to_have_text("Kept, you say")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#reason")).to_have_value("")
        page.keyboard.press("n")
        expect(page.locator(".correctable")).to_have_count(1)
        page.keyboard.type("rcurt\n\n")
        expect(page.locator("h1")).to_have_text("Every row is labelled")
    assert [(one.criterion, one.label, one.reason) for one in load_labels(path)] == [
        (None, True, "not rude, you know"),
        ("kind", True, ""),
        (None, False, "curt"),
    ]
