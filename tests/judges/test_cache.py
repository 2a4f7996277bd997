import asyncio
from contextlib import closing

from judgekit.judges.cache import CachedJudge
from judgekit.judges.protocol import Request, TypedQuestion
from judgekit.messages import Message
from judgekit.store.sqlite import Store
from tests.support.judges import FakeJudge, asked, writes


def request(text):
    return Request(messages=(Message(role="user", content=text),))


def test_the_judge_and_every_field_of_a_request_are_in_its_key():
    plain, identity = request("a"), FakeJudge(None).identity
    changes = {
        "messages": request("b").messages,
        "prefill": "9",
        "json_schema": {"type": "object"},
        "max_tokens": 2,
        "temperature": 1.0,
        "top_logprobs": 20,
        "seed": 0,
        "adapter": "lora",
        "hidden_layers": (3,),
        "tools": ({"type": "function", "function": {"name": "look_up"}},),
        "spans": ((0, None),),
        "questions": (TypedQuestion(kind="choice", text="Which?", options=(("A", ""),)),),
    }
    assert changes.keys() == Request.model_fields.keys()
    keys = [plain.key(identity), plain.key(identity.replace(fingerprint="other"))]
    keys += [plain.replace(**{name: value}).key(identity) for name, value in changes.items()]
    assert len(set(keys)) == len(keys)


def test_a_group_is_answered_in_order_and_each_request_is_paid_for_once():
    inner = FakeJudge(lambda r: writes(asked(r)))
    with closing(Store(None)) as store:
        judge = CachedJudge(inner, inner.identity, store)

        def paid(texts):
            replies = asyncio.run(judge.ask([request(text) for text in texts]))
            assert "".join(reply.text for reply in replies) == texts
            return [reply.usage.requests for reply in replies]

        assert (paid("aba"), paid("cb")) == ([1, 1, 0], [1, 0])
    assert len(inner.requests) == 3


def test_replies_that_have_arrived_are_stored_even_if_their_callers_are_cancelled():
    async def main(judge):
        calls = [asyncio.create_task(judge.ask([request(text)])) for text in "abc"]
        while len(inner.requests) < 3:
            await asyncio.sleep(0)
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)

    class AtOnce(FakeJudge):
        async def ask(self, requests):
            self.requests += requests
            return [writes(asked(each)) for each in requests]

    inner = AtOnce(None)
    with closing(Store(None)) as store:
        asyncio.run(main(CachedJudge(inner, inner.identity, store)))
        assert all(store.reply(request(text).key(inner.identity)) for text in "abc")
