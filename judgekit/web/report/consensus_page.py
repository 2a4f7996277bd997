"""The page on a consensus run."""

from judgekit.replaying.consensus import words
from judgekit.replaying.consensus.model import ConditionResult, Consensus, Measure
from judgekit.web.report.page import Page

_CAPTIONS: dict[Measure, str] = {
    "lexical": "How many runs of three words the samples share. Higher is steadier.",
    "semantic": "The cosine between the samples' embeddings. Higher is steadier.",
    "trait_variance": "How much a trait's level varies between samples. Lower is steadier.",
    "trait_level": "From 0 to 3. A trait that never shows has no variance either.",
}


def consensus_page(run: Consensus) -> Page:
    measures = [(m, _CAPTIONS[m], _full_bar(run, m)) for m in words.taken(run)]
    values = {"run": run, "words": words, "measures": measures, "other_probes": _other_probes}
    return Page("consensus", "Consensus", values)


def _other_probes(result: ConditionResult) -> list[str]:
    """Those after the least stable, in the same order. Any that have no figure come last."""
    others = {id: probe for id, probe in result.probes.items() if id not in result.least_stable}
    return sorted(
        others,
        key=lambda id: (
            others[id].lexical is None,
            others[id].semantic or 0,
            others[id].lexical or 0,
        ),
    )


def _full_bar(run: Consensus, measure: Measure) -> float:
    """The end of the measure's scale. A variance has none, and gets the largest that is drawn."""
    if measure != "trait_variance":
        return 3 if measure == "trait_level" else 1
    means = filter(None, (result.trait_variance for result in run.conditions.values()))
    return max(mean.high or mean.mean for mean in means) or 1
