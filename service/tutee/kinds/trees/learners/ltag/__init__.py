"""A statistical lexicalised tree-adjoining parser, after Chiang (2000) and Sarkar (2001).

Training cuts each tree into elementary trees, one for each word: the spine of phrases that the word heads, with a
substitution node for each complement. A parse is a derivation that puts such trees together, by substitution, by
sister adjunction (a new child of a spine node) and by adjunction (a new node above it, as in VP -> will VP*). Each step
chooses a whole elementary tree and then its word, given the tree, node and word that it attaches to, backing off to the
tree without its word, and then to the node alone.

So its view differs from that of `collins`. It commits to all of a word's structure at once, and builds only spines that
it has seen. Recursion is factored out: auxiliary verbs adjoin to the main verb, on which the subject then depends.
It has no distance measure, base phrases or comma rule; a sister depends on the sister before it.

Departures: an auxiliary tree's foot is a child of its root, so trees do not wrap around, and parsing stays cubic.
What adjoins at one node together (a comma, a conjunction and a conjunct) is generated as a run of sisters of the foot.
A first pass prunes the chart, and the tree with the best expected brackets is returned.

Limits: with few trees it lacks elementary trees, and falls back on fragments more often than `collins`.
"""

from functools import partial

from tutee.kinds.trees.learners.counting.learner import CountingLearner
from tutee.kinds.trees.learners.counting.lexicalised import Formalism, LexicalisedGrammar
from tutee.kinds.trees.learners.ltag.extraction import extract, traits
from tutee.kinds.trees.learners.ltag.moves import count, parse

LEARNER = CountingLearner("ltag", partial(LexicalisedGrammar.restore, Formalism(extract, traits, count, parse)))
