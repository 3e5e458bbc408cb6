"""RAPIER: extraction rules that people can read, learned from the bottom up.

Califf and Mooney, "Bottom-Up Relational Learning of Pattern Matching Rules for Information Extraction" (JMLR 2003),
made incremental and given a certainty as in Thompson, Califf and Mooney (ICML 1999).

A rule is three patterns, for the text before a filler, the filler and the text after it (`patterns`). Each labelled
filler starts as its own most specific rule. A slot's rules are then compressed (`slot`): take random pairs, generalise
their fillers (`generalise`), specialise outward under a beam until the rule is precise enough (`search`), and let it
replace every rule whose fillers it covers. A few wrong extractions are tolerated, since labels are noisy.

Given a previous model, only what changed is learned. Every rule is counted again (`matching`). One that has become too
inaccurate, or that descends from a label since edited or deleted, gives way to the two rules that it was made from.
Fillers left uncovered get their most specific rules, and compression starts from those.

Departures from the papers:
- A line break is a word, and so are the two ends of a text.
- A most specific rule keeps six tokens on each side, not the whole text.
- Fillers that name all, some and none of their words have a beam each, and the search returns the best acceptable rule
  that it met, where the paper tests only its last best.
- Semantic classes are the user's word lists, which have no hierarchy, in place of WordNet.
- Of two fillers that overlap, the more accurate rule's is kept, unless their slots overlap in the examples.

Limits: words are compared whole and in lower case, so a new word is found only by its context, tag or word list, and
recall is low on open classes such as names. A filler has at most 62 tokens. The rules depend on the order in which the
examples came.
"""

from tutee.kinds.slots.learners.rapier.learner import Rapier

LEARNER = Rapier()
