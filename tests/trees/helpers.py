from hypothesis import strategies as st

from tutee.core.data import Example
from tutee.core.kind import Reading
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Constituent, Tree

LABELS = ("S", "NP", "VP", "ROOT", "NP-SBJ", "noun phrase", 'a<b>&"(c', "word", "名詞句")
WORDS = ("the", "dog", "(", ")", "f(x)", "\\", "<b>", "👩‍🌾", "é", "שלום", ".", "*", "New York")


@st.composite
def trees(draw, labels=LABELS, words=WORDS, length=None):
    """Any tree without tags: flat or deep, with unary chains and repeated labels."""
    sentence = draw(st.lists(st.sampled_from(words), min_size=length or 1, max_size=length or 8))

    def spans(start, end, least):
        below = []
        if end - start > 1:
            cut = draw(st.integers(start + 1, end - 1))
            below = spans(start, cut, 0) + spans(cut, end, 0)
        chain = draw(st.lists(st.sampled_from(labels), min_size=least, max_size=3))
        return below + [Constituent(start, end, label) for label in chain]

    return Tree(tuple(sentence), tuple(spans(0, len(sentence), 1)))


def example_of(brackets, weight=1.0):
    tree = from_brackets(brackets)
    return Example(document_of("1", tree.words), tree, weight)


def sample_trees():
    return TREES.read_labelled(TREES.sample.labelled, Reading()).examples
