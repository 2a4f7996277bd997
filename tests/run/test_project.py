from pathlib import Path

import pytest

import judgekit
from judgekit import InputError
from tests.support.judges import FakeJudge, judge_server, says
from tests.support.rubrics import ROW
from tests.support.server import completion


def test_the_project_file_names_judges_and_defaults_from_a_folder_above(monkeypatch):
    with judge_server(lambda _: completion("60", [{"60": 1}])) as server:
        Path("trait.txt").write_text("smugness\n")
        Path("judgekit.toml").write_text(
            'judge = "strong"\n[variables]\ntrait = "@trait.txt"\npersona = "for another rubric"\n'
            f'[judges.strong]\nmodel = "openai:big"\nbase_url = "{server.url}"\n'
        )
        Path("below").mkdir()
        monkeypatch.chdir("below")
        (result,) = judgekit.score("trait", ROW)
    assert (result.score, result.rubric.criterion["trait"]) == (60, "smugness")
    assert server.requests[0]["model"] == "big"
    assert Path("../.judgekit/store.sqlite").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[judges.a]\napi_key = "sk-secret"', "only from the environment"),
        ("jugde = 1", "jugde"),
        ("= =", "line 1"),
    ],
)
def test_a_fault_in_the_project_file_is_named_without_its_value(text, said):
    Path("judgekit.toml").write_text(text)
    with pytest.raises(InputError, match=said) as error:
        judgekit.score("coherence", ROW)
    assert "sk-secret" not in str(error.value)


@pytest.mark.parametrize(
    ("options", "said"),
    [({"base_url": "http://127.0.0.1:1"}, "--judge openai"), ({"judge": "gpt-4o"}, "not a judge")],
)
def test_text_never_goes_to_a_judge_that_was_not_named(options, said):
    with pytest.raises(InputError, match=said):
        judgekit.score("coherence", ROW, **options)


def test_a_judge_with_its_own_address_keeps_it():
    def answer(_):
        return completion("60", [{"60": 1}])

    with judge_server(answer) as own, judge_server(answer) as other:
        Path("judgekit.toml").write_text(
            f'[judges.big]\nmodel = "openai:big"\nbase_url = "{own.url}"'
        )
        judgekit.score("coherence", ROW, judge=["big", "openai:m"], base_url=other.url)
    assert [{body["model"] for body in s.requests} for s in (own, other)] == [{"big"}, {"m"}]


def test_a_rubric_s_own_variables_apply_to_it_alone_and_their_files_are_never_overwritten():
    Path("trait.txt").write_text("spite")
    Path("judgekit.toml").write_text('[rubrics.trait]\ntrait = "@trait.txt"\npass_threshold = 95')
    judge = FakeJudge(lambda _: says({"60": 1}))
    results = judgekit.score("trait", ROW, judge=judge)
    assert results[0].passed and judgekit.score("coherence", ROW, judge=judge)[0].passed
    with pytest.raises(InputError, match="is an input"):
        results.save("trait.txt")


def test_an_option_in_the_project_file_has_the_bounds_of_its_keyword():
    Path("judgekit.toml").write_text("concurrency = 0")
    with pytest.raises(InputError, match=r"judgekit\.toml: `concurrency` should be greater than 0"):
        judgekit.score("coherence", ROW)
