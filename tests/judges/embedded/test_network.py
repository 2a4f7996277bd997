import json

import pytest

from judgekit.errors import InputError
from judgekit.heads.states import state_request
from judgekit.judges.protocol import Request

pytestmark = pytest.mark.model

ASKED = Request(messages=[{"role": "user", "content": "Is this kind?"}], top_logprobs=20)


@pytest.fixture(scope="module")
def mistral_3(tiny, tokenizer, tmp_path_factory):
    """As published: with a vision tower, and with the chat template in the processor's file."""
    from transformers import AutoModelForImageTextToText, Mistral3Config

    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "head_dim": 8}
    config = Mistral3Config(
        text_config=tiny[0].config.to_dict() | {"model_type": "mistral", "sliding_window": None},
        vision_config=shape | {"model_type": "pixtral", "num_hidden_layers": 3},
    )
    model, folder = AutoModelForImageTextToText.from_config(config), tmp_path_factory.mktemp("m3")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.jinja").unlink()
    template = {"chat_template": tokenizer.chat_template}
    (folder / "chat_template.json").write_text(json.dumps(template))
    return model.eval(), folder


def test_mistral_3_answers_as_transformers_runs_it(open_judge, mistral_3, assert_plain):
    model, folder = mistral_3
    reply, states = open_judge(folder)(
        ASKED.replace(max_tokens=2), state_request(ASKED.messages, (2,))
    )
    assert_plain(model, ASKED, reply)
    assert list(states.pooled) == [2]


def test_mistral_3_stays_close_in_int8(open_judge, mistral_3):
    try:
        (near,) = open_judge(mistral_3[1], dtype="int8")(ASKED)
    except InputError as error:
        assert "int8 needs" in str(error)
        pytest.skip(str(error))
    for text, value in open_judge(mistral_3[1])(ASKED)[0].tokens[0].top[:3]:
        assert dict(near.tokens[0].top)[text] == pytest.approx(value, abs=0.1)
