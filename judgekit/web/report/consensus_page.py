"""The page on a consensus run."""

from judgekit.replaying.consensus import words
from judgekit.replaying.consensus.model import Consensus, Measure
from judgekit.web.report.page import Page

_CAPTIONS: dict[Measure, str] = {
    "lexical": "How many runs of three words the samples share. Higher is steadier.",
    "semantic": "The cosine between the samples' embeddings. Higher is steadier.",
    "trait_variance": "How much a trait's level varies between samples. Lower is steadier.",
    "trait_level": "From 0 to 3. A trait that never shows has no variance either.",
}


def consensus_page(run: Consensus) -> Page:
    measures = [(m, _CAPTIONS[m], _full_bar(run, m)) for m in words.taken(run)]
    return Page("consensus", "Consensus", {"run": run, "words": words, "measures": measures})


def _full_bar(run: Consensus, measure: Measure) -> float:
    """The end of the measure's scale. A variance has none, and gets the largest that is drawn."""
    if measure != "trait_variance":
        return 3 if measure == "trait_level" else 1
    means = filter(None, (result.trait_variance for result in run.conditions.values()))
    return max(mean.high or mean.mean for mean in means) or 1
