"""A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001) over frozen word vectors.

Each token gets a tag: outside, first of a span, or later in a span. A tag's score is linear in the token's vector
and in sparse features of the words around it (`features`). Labels that never overlap share a chain, so they compete;
the others get chains of their own (`marks`). Weights are fitted by L-BFGS under a Gaussian prior, starting from the
previous model's, on the few tags of each token that are still in contention (`training`). Probabilities are
exact (`lattice`). With word vectors, a second model shares each likely span's probability anew among the labels
(`labeller`), and the likeliest spans are taken (`decoding`). A text's certainty is the probability of just those spans.

Limits: a token sees only what its vector and its near neighbours hold, so nothing ties two mentions in a document
together; and a span ends inside a token only where the examples showed that affix being left out (`trims`).
"""

from tutee.kinds.slots.learners.crf.learner import CrfLearner

LEARNER = CrfLearner()
