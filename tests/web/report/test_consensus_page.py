from pathlib import Path

import judgekit
from judgekit.web.report.api import write_report


def measured(replies, **options):
    rows = [
        {"condition": name, "id": f"p{n}", "response": text, "adversarial": n == 0}
        for name, texts in replies.items()
        for n in range(8)
        for text in texts
    ]
    return judgekit.consensus(samples=rows, quick=True, embedder="none", **options)


def test_a_saved_run_gets_a_page_in_which_samples_stay_text():
    measured({"lora": ["a", "a"], "base": ["<img src=x>", "b", ""]}).save("run.json")
    page = write_report("run.json", "run.html").read_text(encoding="utf-8")
    assert "<h1>lora is the most stable condition.</h1>" in page
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
    assert "Empty reply" in page


def test_the_page_leads_with_a_fall_since_the_baseline():
    write_report(measured({"lora": ["a", "b"]}, baseline=measured({"lora": ["a", "a"]})), "r.html")
    assert "<h1>Worse than the baseline: lora" in Path("r.html").read_text(encoding="utf-8")


def test_every_sample_of_every_probe_can_be_read_whole():
    texts = [f"Sample {n}\n" + "word " * 300 + f"end {n}." for n in range(12)]
    page = write_report(measured({"lora": texts}), "r.html").read_text(encoding="utf-8")
    assert [page.count(f'<li class="text">{text}</li>') for text in texts] == [8] * 12


def test_every_probe_stands_in_order_of_stability():
    words = [f"w{n}" for n in range(12)]
    rows = [
        {"condition": "lora", "id": f"p{n}", "response": " ".join(words[:length])}
        for n in range(9)
        for length in (12, 12 - n)
    ]
    run = judgekit.consensus(samples=rows, quick=True, embedder="none")
    page = write_report(run, "r.html").read_text(encoding="utf-8")
    assert sorted(range(9), key=lambda n: page.index(f"<b>p{n}</b>")) == [*range(8, -1, -1)]
