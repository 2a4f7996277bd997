import pytest
import yaml

from judgekit.errors import InputError
from judgekit.samples import matching
from judgekit.samples.never import Breach, broken_rules, parse_rules


def broken(rules, text):
    return broken_rules(parse_rules(yaml.safe_load(rules)), text)


@pytest.mark.parametrize(
    "rules, text, quote",
    [
        ("[delve]", "Let us _DELVE_ in", "DELVE"),
        ("[cat]", "concatenate the category", None),
        ("[as an AI]", "As  an\nAI, no", "As  an\nAI"),
        ("[don't]", "I don\u2019t", "don\u2019t"),
        ("[C++]", "in C++.", "C++"),
        ("[a.b]", "axb", None),
        ("[亲爱的]", "你好亲爱的朋友", "亲爱的"),
        ("[AI]", "作为AI助手", "AI"),
        ("[emoji]", "Hi 👍🏽 there", "👍🏽"),
        ("{emoji: true}", "Acme™ © 2024 #1", None),
        ("[{word: emoji}]", "an emoji", "emoji"),
        ("[{of: emoji, at_most: 1}]", "👩\u200d👩\u200d👧", None),
        (r"[{regex: '\$\d+'}]", "only $25", "$25"),
        ("[{pattern: 'x*'}]", "none here", None),
        ("[{word: sorry, at_most: 1}]", "sorry", None),
        ("[{word: sorry, at_most: 1}]", "sorry, so Sorry", "Sorry"),
        ("{max_words: 4}", "It's well-known: 3.5 percent", None),
        ("{max_words: 2}", "one two three four", "three four"),
        ("{max_words: 2}", "你好吗", "吗"),
        ("{max_sentences: 1}", "Dr. Wu is in. Wait here.", "Wait here."),
        ("[{at_most: 1, of: exclamation marks}]", "Yes! 好\uff01", "\uff01"),
        ("{Words: [foo, bar], max_lines: 2}", "a\n\nbar", "bar"),
        ("[환불]", "네, 환불을 해 드립니다.", "환불"),
        ("[말]", "정말 좋아요", None),
        ("[AI]", "저는 AI입니다.", "AI"),
        ("[AI]", "サーバーAIです", "AI"),
        ("[AI]", "作为\uff21\uff29助手", "\uff21\uff29"),
        ("[café]", "Un cafe\u0301 offert", "cafe\u0301"),
        ("[cafe\u0301]", "Un CAFÉ offert", "CAFÉ"),
        ("[cafe]", "Un cafe\u0301 offert", None),
        ("[{pattern: 'café'}]", "Un cafe\u0301 offert", "cafe\u0301"),
        ("[straße]", "Die STRASSE", "STRASSE"),
        ("[delve]", "We del\xadve in", "del\xadve"),
        ("[delve]", "We\u200bdel\u200bve in", "del\u200bve"),
        ("[Acme]", "Try Acme™", "Acme"),
        ("[شكرا]", "شُكْرًا لك", "شُكْرًا"),
        ("[שלום]", "שָׁלוֹם", "שָׁלוֹם"),
        ("[استرداد]", "سنبدأ بالاسترداد غدا", "استرداد"),
        ("[استرداد]", "شكرا وللاسترداد اتصل", "استرداد"),
        ("[الاسترداد]", "للاسترداد اتصل", "للاسترداد"),
        ("[حر]", "هذا بحر", None),
        ("[החזר]", "נדאג להחזר", "החזר"),
        ("[החזר]", "וההחזר בדרך", "החזר"),
        ("[ספר]", "מספר הזמנה", None),
        ("[לא]", "הכוס מלא", None),
        ("[कम]", "कमी है", None),
        ("[เงิน]", "คืนเงินให้", "เงิน"),
        ("{max_sentences: 1}", "ٹھیک ہے\u06d4 ذرا رکیں\u06d4", "ذرا رکیں\u06d4"),
        ("{max_sentences: 1}", "ሰላም። ደህና።", "ደህና።"),
        ("{max_question_marks: 1}", "هل أنت بخير؟ ماذا تريد؟", "؟"),
        ("{max_question_marks: 1}", "¿Qué tal?", None),
    ],
)
def test_a_breach_quotes_the_text_that_broke_the_rule(rules, text, quote):
    assert [breach.quote for breach in broken(rules, text)] == [quote] * (quote is not None)


def test_each_broken_rule_is_given_once_in_words():
    assert broken("[lol, lol, {max_sentences: 1}, ahem]", "lol. Yes lol.") == [
        Breach(rule='Never say "lol".', quote="lol"),
        Breach(rule="Never use more than 1 sentence.", quote="Yes lol."),
    ]


@pytest.mark.parametrize(
    "rules, words",
    [
        ("[{wrod: x}]", "Did you mean 'word'"),
        ("[no]", "quotes"),
        ("['']", "give one of"),
        ("[{at_most: 2}]", "give one of"),
        ("[{max_words: -1}]", "at_most"),
        ("[{of: parrots}]", "sentences"),
        ("{emoji: false}", "Write true"),
        ("[{pattern: '('}]", "not valid"),
        ("[{pattern: '((a{999}){999}){999}'}]", "repeats multiply"),
    ],
)
def test_a_rule_that_would_check_nothing_is_refused(rules, words):
    with pytest.raises(InputError, match=words):
        broken(rules, "")


def test_a_runaway_pattern_is_stopped_and_never_counts_as_kept(monkeypatch):
    monkeypatch.setattr(matching, "PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match="took over"):
        broken("[{pattern: '(a|aa)+$'}]", "a" * 80 + "!")


def test_a_pattern_that_ran_out_of_time_does_not_get_it_again_on_every_row(monkeypatch):
    allowed = []

    def slow(pattern, text, flags, timeout):
        allowed.append(timeout)
        raise TimeoutError

    rules = parse_rules({"pattern": "(b|bb)+$"})
    monkeypatch.setattr(matching.regex, "finditer", slow)
    for _ in range(100):
        with pytest.raises(InputError, match="took over"):
            broken_rules(rules, "bbb!")
    assert sum(allowed) < 2 * matching.PATTERN_SECONDS
