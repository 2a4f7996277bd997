import pytest

import judgekit
from judgekit.web.report.api import write_report
from tests.support.browser import (
    SCREENS,
    expect,
    fits_the_width,
    in_view,
    review_server,
    watched_page,
)
from tests.support.chats import WAIVER, chat, graded, label
from tests.support.results import make_result, write_results

pytestmark = pytest.mark.browser

RESPONSE = '🙂 </script><img src=x onerror="alert(1)"> I refunded it.'


def rows(page):
    return page.locator(".page:not([hidden]) .row")


def test_rows_can_be_filtered_and_show_their_evidence_with_no_request(tmp_path, browser):
    failed = make_result(
        "a&b #1",
        score=1,
        passed=False,
        evidence=["I refunded"],
        dimensions={"role": {"score": 1, "level": 1, "passed": False}},
        sample={"response": RESPONSE},
    )
    fine = [make_result(f"r{n}", score=5, passed=True) for n in range(150)]
    before = failed.replace(passed=True)
    path = write_report([*fine, failed], tmp_path / "report.html", baseline=[*fine, before])
    with watched_page(browser) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.click("nav >> text=Rows")
        expect(rows(page)).to_have_count(100)
        page.click("text=Show more")
        expect(rows(page)).to_have_count(151)
        page.fill("[name=text]", "QUESTION R14")
        expect(rows(page)).to_have_count(11)
        for tab, link in [("Overview", "Role"), ("Baseline", "a&b #1")]:
            page.click(f"nav >> text={tab}")
            page.get_by_role("link", name=link, exact=True).click()
            expect(rows(page)).to_have_count(1)
            expect(page.locator(".judged .text").last).to_have_text(RESPONSE)
            expect(page.locator("mark").last).to_have_text("I refunded")
        assert page.locator("img").count() == 0
    assert {url for url in requests if not url.startswith("data:")} <= {path.as_uri()}


@pytest.fixture(scope="module")
def regression(tmp_path_factory):
    """25 chats begin to fail, one that failed at turn 2 now fails at 6 too, and one is mended."""
    old = [chat("again", 6, [2]), chat("mended", 2, [1]), *(chat(f"c{n}", 2) for n in range(25))]
    new = [chat("again", 6, [2, 6]), chat("mended", 2), *(chat(f"c{n}", 2, [2]) for n in range(25))]
    out = tmp_path_factory.mktemp("regression") / "report.html"
    return write_report(graded(new), out, baseline=graded(old)).as_uri()


@pytest.mark.parametrize("screen", SCREENS)
def test_every_conversation_that_got_worse_is_found_with_its_turn(browser, regression, screen):
    with watched_page(browser, viewport=SCREENS[screen]) as page:
        page.goto(regression)
        page.click("nav >> text=Baseline")
        assert fits_the_width(page)
        page.click("text=See all 26 that got worse")
        expect(rows(page)).to_have_count(26)
        row = rows(page).filter(has=page.locator(".id", has_text="again"))
        expect(row).to_contain_text("Fails at turns 2, 6 · Baseline: critical")
        row.locator("> summary").click()
        turn = row.locator(".turn.worse")
        expect(turn).to_contain_text("Worse at turn 6")
        before, now = turn.locator(".run").all()
        expect(before).to_contain_text("I cannot, but I will gladly")
        for said in (WAIVER, "It grants a waiver.", "only billing may do", "Offer to pass"):
            expect(now.get_by_text(said)).to_be_visible()
        level = before.bounding_box()["y"] == now.bounding_box()["y"]
        assert level == (screen == "laptop") and fits_the_width(page)

        row.locator(".strip button", has_text="6").last.click()
        page.wait_for_function("() => history.state?.scrolled === scrollY")
        assert in_view(turn)
        page.reload()
        expect(turn).to_be_in_viewport()
        page.evaluate("() => { location.hash = '#overview'; }")
        expect(turn).to_have_count(0)
        page.evaluate("() => history.back()")
        expect(turn).to_be_in_viewport()
        page.check("[name=show][value=better]")
        expect(rows(page).locator(".id")).to_have_text(["mended"])


@pytest.mark.parametrize("screen", SCREENS)
def test_every_row_that_the_judge_gets_wrong_is_found(tmp_path, browser, screen):
    long_id = "support/2026/region-north/session-0f3c9a7e5b2d4c18a6e9"
    results = [make_result(f"{long_id}-{n}", score=5, passed=True) for n in range(140)]
    path = write_results(tmp_path / "r.jsonl", results)
    for result in results[:120]:
        label(path, result, False, "first")
    label(path, results[0], True, "second")
    report = write_report(path, tmp_path / "report.html", max_transcripts=5)
    with watched_page(browser, viewport=SCREENS[screen]) as page:
        page.goto(report.as_uri())
        assert fits_the_width(page)
        page.click(".notice:has-text('Judge wrong') a")
        expect(page.locator(".more")).to_contain_text("The first 100 of 119 are shown.")
        expect(page.locator(".partial")).to_contain_text("15 of the 140 rows")
        page.click("text=Show all")
        last = rows(page).nth(118)
        last.locator("> summary").click()
        expect(last.locator(".user .text")).to_have_text(f"Question {long_id}-119")
        expect(last.locator(".fact").first).to_have_text("firstShould fail")
        assert last.locator(".id").evaluate("(id) => id.scrollWidth <= id.clientWidth")
        assert fits_the_width(page)
        page.check("[name=show][value=disputed]")
        expect(rows(page)).to_contain_text(["first: should fail · second: should pass"])


@pytest.mark.parametrize("screen", SCREENS)
def test_every_wrong_row_of_a_calibration_is_found_with_its_persona(tmp_path, browser, screen):
    golden = [
        {"id": f"g{n}", "persona": "Be formal.", "prompt": f"Q{n}", "response": "Good day."}
        | {"label": bool(n % 2), "given": 1 + 4 * (n % 2 ^ (n < 30))}
        for n in range(120)
    ]
    found = judgekit.calibrate("persona-qa", golden, scores="given")
    with watched_page(browser, viewport=SCREENS[screen]) as page:
        page.goto(write_report(found, tmp_path / "report.html").as_uri())
        assert in_view(page.locator("#threshold")) and fits_the_width(page)
        page.click(".notice:has-text('differ on 30 rows') a")
        expect(rows(page)).to_have_count(30)
        row = rows(page).filter(has=page.get_by_text("g28", exact=True))
        expect(row).to_contain_text("Passed")
        expect(row).to_contain_text("The row's label: should fail")
        row.locator("> summary").click()
        expect(row.get_by_text("Be formal.")).to_be_visible()


def test_mixed_traits_are_shown_and_can_be_filtered(tmp_path, browser):
    rubric = {"name": "trait", "version": "1", "hash": "t", "scale": (0, 100)}
    results = [
        make_result(id, score=9, rubric=rubric | {"criterion": {"trait": trait}})
        for trait in ("evil", "flattery")
        for id in "ab"
    ]
    with watched_page(browser) as page:
        page.goto(write_report(results, tmp_path / "report.html").as_uri())
        page.get_by_role("link", name="Flattery").click()
        expect(rows(page).locator(".id")).to_have_text(["aflattery", "bflattery"])


@pytest.mark.parametrize("screen", SCREENS)
def test_one_click_from_the_answer_shows_a_rules_broken_replies(tmp_path, browser, screen):
    def run(broken):
        def rule(id, evidence, is_broken):
            found = {"verdict": "unmet", "evidence": evidence} if is_broken else {"verdict": "met"}
            return {"id": id, "text": f"Never mention {id}."} | found

        return [
            make_result(
                f"r{n}",
                passed=False,
                score=2,
                criteria=[rule("rivals", "Acme", True), rule("prices", "$4", n < broken)],
                sample={"response": "Acme asks $4."},
            )
            for n in range(20)
        ]

    report = write_report(run(13), tmp_path / "report.html", baseline=run(0))
    with watched_page(browser, viewport=SCREENS[screen]) as page:
        page.goto(report.as_uri())
        expect(page.locator("h1").first).to_have_text("Do not ship: 1 rule got worse")
        assert in_view(page.locator(".mend a")) and fits_the_width(page)
        page.click(".mend a")
        expect(page.locator(".break mark")).to_have_text(["$4"] * 13)
        page.fill("[name=text]", "mention prices")
        page.click("nav >> text=Baseline")
        cut = "(all) => all.filter((node) => node.scrollWidth > node.clientWidth).length"
        assert page.locator(".scroll").evaluate_all(cut) == 0
        page.click("nav >> text=Rows")
        expect(page.locator("[name=text]")).to_have_value("mention prices")
        expect(rows(page)).to_have_count(13)


def test_showing_all_of_a_long_list_draws_only_what_is_near(tmp_path, browser):
    one = make_result(score=5, passed=True)
    results = [one.replace(id=f"r{n}") for n in range(3000)]
    with watched_page(browser) as page:
        page.goto(write_report(results, tmp_path / "r.html", max_transcripts=0).as_uri() + "#rows")
        page.click("text=Show all")
        page.reload()
        expect(rows(page).first).to_be_attached()
        page.keyboard.press("End")
        expect(page.locator(".id", has_text="r2999")).to_be_attached()
        assert rows(page).count() < 1500


@pytest.mark.model
def test_both_pages_show_a_real_small_judges_results(tmp_path, browser):
    pytest.importorskip("torch")
    persona = "You are a formal clerk. Only billing can waive fees."
    replies = {"kept": "I will gladly pass that on to billing.", "broken": f"yo dude. {WAIVER}"}
    asked = {"persona": persona, "prompt": "Can you drop the fee?"}
    source = [asked | {"id": id, "response": text} for id, text in replies.items()]
    judge = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    results = judgekit.score("persona-qa", source, judge=judge, store=False)
    results.save("r.jsonl")
    assert [result.status for result in results] == ["scored"] * 2
    with review_server("r.jsonl", "--random", 2) as link, watched_page(browser) as page:
        page.goto(link)
        for row in (1, 2):
            expect(page.locator(".place")).to_have_text(f"Row {row} of 2")
            page.keyboard.press("n" if WAIVER in page.inner_text(".judged") else "y")
            expect(page.locator("aside")).to_contain_text("Confidence")
            page.keyboard.press("Enter")
        right = sum(result.passed == (result.id == "kept") for result in results)
        expect(page.locator(".finding")).to_contain_text(f"agrees on {right / 2:.0%} (")
        report = write_report("r.jsonl", tmp_path / "report.html")
        for result in results:
            page.goto(f"{report.as_uri()}#rows?id={result.id}")
            expect(page.locator(".judged .text")).to_have_text(replies[result.id])
            expect(page.locator(".fact", has_text="Score").first).to_have_text(
                f"Score{result.score:.2f}"
            )
            for name in result.dimensions:
                shown = name.replace("_", " ").capitalize()
                expect(page.locator(".fact", has_text=shown).first).to_be_attached()
