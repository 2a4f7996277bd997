import copy

import pytest

from judgekit.judges.served.bodies import response_format


def test_a_strict_schema_closes_every_object_and_keeps_its_order():
    item = {"type": "object", "properties": {"why": {"type": "string"}, "if": {"type": "integer"}}}
    schema = {
        "type": "object",
        "properties": {"z": {"type": "array", "items": item}, "a": {"enum": [1], "default": 1}},
        "required": ["a"],
        "allOf": [{"if": {}, "then": {}}],
    }
    before = copy.deepcopy(schema)
    sent = response_format(schema)["json_schema"]
    inner = sent["schema"]["properties"]["z"]["items"]
    assert sent["strict"]
    assert sent["schema"]["required"] == list(sent["schema"]["properties"]) == ["z", "a"]
    assert (inner["required"], inner["additionalProperties"]) == (["why", "if"], False)
    assert "allOf" not in sent["schema"]
    assert schema == before


@pytest.mark.parametrize(
    "part",
    [
        {"type": "object", "additionalProperties": {"type": "integer"}},
        {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["b"]},
        {"allOf": [{"$ref": "#/$defs/x"}]},
        {},
        True,
    ],
)
def test_a_schema_that_closing_would_change_is_sent_as_it_is(part):
    schema = {"type": "object", "properties": {"part": part}}
    sent = response_format(schema)["json_schema"]
    assert (sent["strict"], sent["schema"]) == (False, schema)
