"""`beam`: a statistical parser that builds a form top-down, each goal anchored on a word that it uses up.

Training takes the forms apart into templates (../templates.py) and aligns each goal with a word (../alignment.py).
That gives every form one sequence of steps (transitions.py), on which a few small networks are trained (network.py,
adagrad.py, ensemble.py) over sparse features (features.py, extraction.py) and the encoder's word vectors, on top of
fixed priors (priors.py). A beam search (search.py) finds likely derivations; they are reranked by features of the whole
(reranking.py), and those of equivalent forms are added up (hypotheses.py). The certainty is the best form's share of
the beam, times the probability that the beam holds.

Constants are copied from the question, so names need not have been seen. Predicates must have been: the parser only
recombines the templates of its training forms. It always gives a well-formed term, unless it has had no examples.
"""

from collections.abc import Sequence

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Learner, Model, Resources, Saved
from tutee.core.options import NoOptions
from tutee.kinds.forms.learners.beam.model import BeamModel, Untrained
from tutee.kinds.forms.learners.beam.training import train
from tutee.kinds.forms.terms import Term


class BeamLearner:
    capabilities = Capabilities(calibrated=True, needs_encoder=True, strong=True)
    options = NoOptions

    def fit(self, examples: Sequence[Example[Term]], previous: Model[Term] | None, resources: Resources) -> Model[Term]:
        weighted = [example for example in examples if example.weight > 0]
        return train(weighted, resources) if weighted else Untrained()

    def load(self, saved: Saved, resources: Resources) -> Model[Term]:
        return BeamModel.load(saved, resources) if saved.meta else Untrained()


LEARNER: Learner[Term] = BeamLearner()
