"""Collins's model 2 (Collins 1999, 2003; Bikel 2004): a lexicalised grammar that generates each phrase from its head.

A phrase, knowing its head word and tag, chooses its head child and a subcategorisation frame for each side: the
complements that must appear there. Then it generates modifiers outwards until a stop. A modifier's label and tag, and
then its word, depend on the phrase, the head, the complements still owed, and the distance from the head: whether the
modifier is adjacent, and whether a verb lies between. In a base noun phrase the modifier before takes the head's place.
Every estimate backs off from word to tag to neither, by Witten-Bell smoothing.

Departures from Collins:
- Conjunctions and punctuation are modifiers that the next one is conditioned on, as Bikel proposes.
- The comma rule is a learned preference, not a constraint, and no punctuation is removed or moved.
- Rare words are kept; their probabilities back off to the tagger's, which knows endings and shapes.
- Only frames that were seen with a phrase and head child are tried, and a complement's inside does not know it is one.
- A first pass prunes the chart, and the tree with the best expected brackets is returned, not the likeliest.

Limits: it needs head rules that suit the labels, and hundreds of trees before its word pairs say much.
"""

from tutee.kinds.trees.learners.collins.grammar import CollinsGrammar
from tutee.kinds.trees.learners.counting.learner import CountingLearner

LEARNER = CountingLearner("collins", CollinsGrammar.restore)
