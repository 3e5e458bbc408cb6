"""CHILL (Zelle and Mooney 1996): learn the rules that control a deterministic shift-reduce parser.

1. The forms are taken apart into templates, which give the parser its operators: introduce a goal, co-refer two
   arguments, drop or lift a goal into a meta-predicate, conjoin, and shift a word (`parser`).
2. A lexicon says which phrases and names may introduce which template (`lexicon`, `buffer`).
3. Each training pair is parsed to its known form (`oracle`). A state is a positive example for the operator that was
   applied in it, and a negative one for each other that could have been.
4. Clauses over relations of the stack and the input (`background`) are induced for each operator (`induction`), and
   steer the parser on new sentences (`control`). Retraining keeps the previous clauses that still hold.

It departs from the paper in these ways. The lexicon is learned, by alignment, and goals may have no words. Induction
is top-down, over fixed background relations, without CHILLIN's generalisation of pairs or invented predicates. Where
clauses of several operators hold, precision decides, not a fixed order. Where none holds, or an unseen word must be
shifted, the sentence ranks as unparsable, but the parser still finishes its guess. Head-final languages are read
backwards (`direction`).

It never undoes a step, and it can use only the predicates that training showed it.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Learner, Model, Resources, Saved
from tutee.core.options import NoOptions
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.learners.alignment import align, ubiquitous
from tutee.kinds.forms.learners.chill.buffer import Buffer
from tutee.kinds.forms.learners.chill.control import learn_rules
from tutee.kinds.forms.learners.chill.direction import mirrored, reads_backwards
from tutee.kinds.forms.learners.chill.lexicon import learn_lexicon
from tutee.kinds.forms.learners.chill.model import ChillModel
from tutee.kinds.forms.learners.chill.oracle import Oracle
from tutee.kinds.forms.learners.chill.parser import Option, Step, parse
from tutee.kinds.forms.learners.chill.usage import Usage, keys_of
from tutee.kinds.forms.learners.templates import analyse
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.terms import Term


class Chill:
    capabilities = Capabilities(incremental=True, rules=True)
    options = NoOptions

    def fit(self, examples: Sequence[Example[Term]], previous: Model[Term] | None, resources: Resources) -> ChillModel:
        pairs, names = analyse([example for example in examples if example.weight > 0], read_facts(facts_of(resources)))
        anchors = align(pairs, None)
        if backwards := reads_backwards(pairs, anchors):
            pairs = [mirrored(pair) for pair in pairs]
            anchors = align(pairs, None)
        lexicon, spans = learn_lexicon(pairs, anchors, names, backwards)
        keys = [dict.fromkeys(keys_of(pair, names)) for pair in pairs]
        counts = Counter(key for own in keys for key in own)
        first = ubiquitous(pairs)
        unit = median([pair.example.weight for pair in pairs] or [1])

        def decisions() -> Iterator[tuple[Step, Option, float]]:
            # In random order, since a very common operator learns from only the first of its cases.
            for index in random.Random(resources.seed).sample(range(len(pairs)), len(pairs)):
                example, oracle = pairs[index].example, Oracle(pairs[index], spans[index], first)
                parse(Buffer(example.document, lexicon, Usage(counts, frozenset(keys[index]))), oracle)
                weight = float(f"{example.weight / unit:.2g}")  # Few distinct weights keep the bitsets dense.
                yield from ((step, right, weight) for step, right in oracle.steps)

        control = learn_rules(decisions(), previous.control if isinstance(previous, ChillModel) else {})
        return ChillModel(lexicon, Usage(counts), control)

    def load(self, saved: Saved, resources: Resources) -> ChillModel:
        return ChillModel.load(saved)


LEARNER: Learner[Term] = Chill()
