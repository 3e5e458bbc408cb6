"""From examples to chains, and from a saved model back to one."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import starmap

import numpy as np

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Model, Resources, Saved
from tutee.kinds.slots.learners.crf.chain import Chain, Track
from tutee.kinds.slots.learners.crf.features import batch_slices, make_batch
from tutee.kinds.slots.learners.crf.labeller import Labeller, fit_labeller
from tutee.kinds.slots.learners.crf.marks import MOST_DEPTH, group_tracks, mark_example, overlaps
from tutee.kinds.slots.learners.crf.model import ARRAYS, CrfModel, CrfOptions
from tutee.kinds.slots.learners.crf.screen import TRACKS, Screen
from tutee.kinds.slots.learners.crf.spread import size_of
from tutee.kinds.slots.learners.crf.training import TrainingBatch, fit_chain
from tutee.kinds.slots.learners.crf.updating import update_model
from tutee.kinds.slots.learners.trims import learn_trims
from tutee.kinds.slots.learners.word_lists import WordLists
from tutee.kinds.slots.value import Slots

_BATCHES_KEPT = 16  # About 100 MB of word vectors stay in memory between stages.


class CrfLearner:
    capabilities = Capabilities(
        incremental=True,
        updates=True,
        calibrated=True,
        needs_encoder=True,
        strong=True,
        zero_shot=lambda resources: bool(resources.typed(CrfOptions).word_lists),
    )
    options = CrfOptions

    def fit(self, examples: Sequence[Example[Slots]], previous: Model[Slots] | None, resources: Resources) -> CrfModel:
        word_lists = resources.typed(CrfOptions).word_lists
        earlier = previous if isinstance(previous, CrfModel) else None
        if earlier and resources.fresh and (updated := update_model(earlier, examples, resources)):
            return updated
        same_lists = earlier and earlier.lists.source == word_lists
        lists = earlier.lists if earlier and same_lists else WordLists(word_lists)
        marked = [mark_example(example) for example in examples if example.weight > 0]
        counts = Counter(mark.track for one in marked for mark in one.marks)
        # A list that is named after a label makes suggestions before that label has any example.
        labels = resources.labels or [track.label for track in counts] or word_lists
        counts.update({Track(name): 0 for name in word_lists if name in labels})
        overlapping = overlaps(marked)

        documents = [one.example.document for one in marked]
        batches = []
        for number, run in enumerate(batch_slices(documents)):
            make = partial(make_batch, documents[run], resources.encoder, lists)
            batches.append((marked[run], cache(make) if number < _BATCHES_KEPT else make))
        width = resources.encoder.width if resources.encoder else 0
        size = size_of(batches[0][1]().vectors) if batches else 1.0
        chains = tuple(
            fit_chain(
                _starting_chain(tracks, width, earlier),
                [TrainingBatch(*batch) for batch in batches],
                size,
                resources.seed,
            )
            for tracks in group_tracks(counts, overlapping)
        )
        encoder = resources.encoder
        labellers = tuple(
            fit_labeller(chain.tracks, batches, encoder, resources.seed) if encoder else None for chain in chains
        )
        label_pairs = frozenset((one.label, other.label) for one, other in overlapping)
        return CrfModel(chains, labellers, label_pairs, learn_trims(one.example for one in marked), encoder, lists)

    def passed_over(self, example: Example[Slots]) -> list[str]:
        return [
            f"crf does not learn the {label!r} span {example.document.text[start:end][:60]!r}: "
            f"it covers no token, or lies inside {MOST_DEPTH} others of that label."
            for start, end, label in (mark_example(example).unmarked if example.value.fillers is None else ())
        ]

    def load(self, saved: Saved, resources: Resources) -> CrfModel:
        def chain(tracks: tuple[Track, ...], key: int | str) -> Chain:
            return Chain(tracks, *(np.array(saved.arrays[f"{name}_{key}"]) for name in ARRAYS))

        chains = tuple(chain(tuple(starmap(Track, tracks)), n) for n, tracks in enumerate(saved.meta["chains"]))
        screen = Screen(chain(TRACKS, "screen"), saved.meta["screen"]) if "screen" in saved.meta else None
        labellers = tuple(
            Labeller(*(saved.arrays[f"{name}_{n}"] for name in Labeller._fields))
            if f"biases_{n}" in saved.arrays
            else None
            for n in range(len(chains))
        )
        overlapping = frozenset((one, other) for one, other in saved.meta["overlapping"])
        lists = WordLists(resources.typed(CrfOptions).word_lists)
        return CrfModel(chains, labellers, overlapping, saved.meta["trims"], resources.encoder, lists, screen)


def _starting_chain(tracks: tuple[Track, ...], width: int, earlier: CrfModel | None) -> Chain:
    """The earlier chain that has most of these tracks."""
    chains = [chain for chain in (earlier.chains if earlier else ()) if chain.dense.shape[1] == width]
    nearest = max([Chain.blank(tracks[:0], width), *chains], key=lambda chain: len({*tracks} & {*chain.tracks}))
    return nearest.for_tracks(tracks)
