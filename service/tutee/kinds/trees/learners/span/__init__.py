"""A span parser on frozen word vectors: the default for trees.

Each word's vector goes through one shared layer, which also predicts its tag, with help from its spelling. Each phrase
chooses its function tags among those seen with its label.

A span's hidden units sum projections of the words on either side of both its ends, of its mean word, and of its length.
They give the span a score for being a constituent and a softmax over labels, a unary chain being one label. A
bracketing's probability is proportional to the exponential of its spans' scores (a tree CRF, in the two stages of
Zhang, Zhou and Li, 2020, but over trees that are not binarised), so inside-outside gives every span's probability. The
parse is the tree with the greatest summed margin of its brackets' probabilities over a threshold, and its certainty is
the F1 that the model expects of it.

Limits: there is no grammar, so a child's label does not constrain its parent's. Either sort of tag is learned only from
trees that have some. A sentence past `LONGEST` words is parsed in pieces under one root. Without an encoder the input
is hashed spellings of a word and its neighbours, which need many more trees.
"""

from tutee.kinds.trees.learners.span.training import SpanLearner

LEARNER = SpanLearner()
