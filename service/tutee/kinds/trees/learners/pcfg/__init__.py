"""The plain treebank grammar (Charniak 1996), as a baseline: a rule for each phrase seen, at its relative frequency.

Rules are neither smoothed nor binarised with loss, and nothing is pruned, so the parse is exactly the grammar's most
probable one. A word's tags and their probabilities come from the tagger, which is what lets it parse new words.

Limits: a rule knows nothing of words or of where its phrase stands, so attachments are guesses, and a phrase whose
children were never seen in just that order cannot be built.
"""

from tutee.core.options import NoOptions
from tutee.kinds.trees.learners.counting.learner import CountingLearner
from tutee.kinds.trees.learners.pcfg.grammar import TreebankGrammar

LEARNER = CountingLearner("pcfg", TreebankGrammar.restore, NoOptions)
