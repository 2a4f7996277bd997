import json
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from judgekit.results.ratings import load_labels
from judgekit.web.review.server import TOKEN_HEADER
from tests.support.browser import review_server
from tests.support.results import make_result, write_results


@pytest.fixture
def review(tmp_path):
    path = write_results(tmp_path / "results.jsonl", [make_result(passed=True)])
    return lambda *options: CliRunner().invoke(main, ["review", str(path), "--no-open", *options])


def test_with_nothing_flagged_no_server_starts(review):
    done = review()
    assert (done.exit_code, done.stdout) == (0, "")
    assert "No row needs review" in done.stderr


def test_two_kinds_of_queue_cannot_be_mixed(review):
    done = review("--failures", "--random", "5")
    assert done.exit_code == 2
    assert "Choose one" in done.stderr


def test_a_port_in_use_is_named(review):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = review("--random", "1", "--port", port)
    assert done.exit_code == 2
    assert f"port {port}. Choose another --port." in done.stderr


def test_with_no_dispute_no_server_starts(review):
    assert "Reviewers differ on no row" in review("--disputed").stderr


def test_two_processes_label_one_file_at_once_and_lose_nothing(tmp_path):
    path = write_results(tmp_path / "shared.jsonl", [make_result(f"r{n}") for n in range(30)])

    def call(link, route, method="POST"):
        address, token = link.split("#")
        request = Request(f"{address}api/{route}", headers={TOKEN_HEADER: token}, method=method)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def work(link, noes):
        for row in range(30):
            assert call(link, f"rows/{row}", "GET")["reveal"] is None
            answer = f"rows/{row}/answer/{'no' if row < noes else 'yes'}"
            for route in (answer, f"rows/{row}/undo", answer):
                call(link, route)

    with (
        review_server(path, "--random", 30, "--reviewer", "first") as one,
        review_server(path, "--random", 30, "--reviewer", "second") as other,
        ThreadPoolExecutor(2) as pool,
    ):
        list(pool.map(work, (one, other), (0, 6)))
        ends = [call(link, "progress", "GET") for link in (one, other)]
    for end in ends:
        assert (end["labelled"], end["reviewers"]["value"], len(end["disputed"])) == (30, 0.8, 6)
    assert Counter(label.reviewer for label in load_labels(path)) == {"first": 30, "second": 30}
