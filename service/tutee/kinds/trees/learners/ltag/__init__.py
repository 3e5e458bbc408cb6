"""A lexicalised tree-adjoining parser in two stages, as in Sarkar (2001): a supertagger, then an attachment model.

Training cuts each tree into elementary trees, one for each word (`extraction`): the spine of phrases that the word
heads, with a substitution node for each complement. The `supertagger` proposes a few such trees for each word of a new
sentence. The `attachment` model scores the ways of putting those together by substitution, by adjunction (a new node
above a spine node) and by sister adjunction (a new child of one), and the `chart` finds the likeliest. Where the
proposed trees do not fit together, the parser abstains: it gives fragments, at certainty 0.

It is meant as a second view beside `collins`, and shares with it only the rules that find heads and complements.

Departures: both stages are log-linear, where Sarkar's are smoothed counts, and the attachment model also sees the words
around an attachment. An auxiliary tree's foot is a child of its root, so trees do not wrap around and parsing is cubic.
An auxiliary verb takes its verb phrase by substitution.

Limits: it builds only spines that it has seen, and trains much more slowly than the parsers that count.
"""

from tutee.kinds.trees.learners.ltag.learner import Ltag

LEARNER = Ltag()
