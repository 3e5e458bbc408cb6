"""Next-best parses: the sentence parsed again with one doubtful decision reversed, so that the rest follows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.trees.learners.span.decoding import Candidate, Decoder
from tutee.kinds.trees.learners.span.inputs import Rows
from tutee.kinds.trees.learners.span.network import Forward
from tutee.kinds.trees.value import Constituent

Phrases = tuple[Constituent, ...]

REVERSALS = 24  # The sentence is parsed again this many times at most.
LEAST_CHANCE = 0.02
LEAST_WORTH = 0.1  # A parse that is less likely to help is not worth reading.
_CERTAIN = 60.0  # A score that settles whether a span is a constituent.


def other_parses(decoder: Decoder, rows: Rows) -> list[Phrases]:
    """The other parses of one sentence, those first that are likeliest to save an annotator work."""
    net = Forward(decoder.weights, [rows])
    [candidates] = decoder.candidates(net)
    best = decoder.constituents(candidates)
    worth: defaultdict[Phrases, float] = defaultdict(float)
    for chance, other in (*_reparsed(decoder, net, candidates), *_relabelled(candidates)):
        phrases = decoder.constituents(other)
        # A change of more phrases saves more work, but is less often right in all of them.
        worth[phrases] = max(worth[phrases], chance * sqrt(len(set(phrases) ^ set(best))))
    return sorted((phrases for phrases in worth if worth[phrases] > LEAST_WORTH), key=worth.__getitem__, reverse=True)


def _reparsed(decoder: Decoder, net: Forward, candidates: Sequence[Candidate]) -> list[tuple[float, list[Candidate]]]:
    """Rule out each doubtful span of the best tree, and rule in each of the likeliest others."""
    doubtful = [one for one in candidates if _chance_wrong(one) > LEAST_CHANCE]
    doubtful = sorted(doubtful, key=_chance_wrong, reverse=True)[:REVERSALS]
    if not doubtful:
        return []
    parses = decoder.candidates(net.repeated([_reversed(net.scores, one) for one in doubtful]))
    return list(zip(map(_chance_wrong, doubtful), parses, strict=True))


def _relabelled(candidates: Sequence[Candidate]) -> Iterator[tuple[float, list[Candidate]]]:
    """Give each span of the best tree its other plausible labels."""
    for at, one in enumerate(candidates):
        chances = one.prob * one.chain_probs
        for chain in np.flatnonzero(chances > LEAST_CHANCE).tolist() if one.chosen else ():
            yield float(chances[chain]), [*candidates[:at], one._replace(chain=chain), *candidates[at + 1 :]]


def _chance_wrong(candidate: Candidate) -> float:
    return 1 - candidate.prob if candidate.chosen else candidate.prob


def _reversed(scores: Floats, span: Candidate) -> Floats:
    scores = scores.copy()
    if not span.chosen:
        starts, lengths = np.indices(scores.shape)
        ends = starts + lengths
        scores[(starts < span.start) & (span.start < ends) & (ends < span.end)] = -_CERTAIN
        scores[(span.start < starts) & (starts < span.end) & (span.end < ends)] = -_CERTAIN
    scores[span.start, span.end - span.start] = -_CERTAIN if span.chosen else _CERTAIN
    return scores
