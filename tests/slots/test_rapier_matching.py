"""The compiled matcher against a slow, obvious one, and the law that generalisation must keep."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tutee.core.data import Document
from tutee.kinds.slots.learners.rapier.generalise import generalise
from tutee.kinds.slots.learners.rapier.matching import GoldFillers, Index
from tutee.kinds.slots.learners.rapier.patterns import EMPTY, WIDEST, Element, Pattern, show
from tutee.kinds.slots.learners.rapier.texts import Lexicon, read

WORDS, TAGS = "abc", "XY"
LEXICON = Lexicon.of({"early": ["a", "b"], "late": ["b", "c"]}, use_tags=True)
CLASSES = {"a": 1, "b": 3, "c": 2}
BREAK = ("\n", "", 0)

tokens = st.builds(lambda word, tag: (word, tag, CLASSES[word]), st.sampled_from(WORDS), st.sampled_from(TAGS))
texts = st.lists(st.lists(tokens, min_size=1, max_size=6), max_size=3)  # Lines of tokens.
elements = st.builds(
    lambda words, tags, classes, bounds: Element(words, tags, classes, *bounds),
    st.frozensets(st.sampled_from([*WORDS, "\n", "unseen"])),
    st.sampled_from([frozenset(), frozenset(), frozenset("X"), frozenset("XY")]),
    st.sampled_from([0, 0, 0, 1, 2, 3]),
    st.sampled_from([(1, 1), (1, 1), (0, 1), (0, 3)]),
)
contexts = st.lists(elements, max_size=2).map(Pattern.of)
rules = st.tuples(contexts, st.lists(elements, min_size=1, max_size=3).map(Pattern.of), contexts)


def index_of(corpus):
    documents = []
    for lines in corpus:
        flat = [token for line in lines for token in line]
        text = "\n".join(" ".join(word for word, _, _ in line) for line in lines)
        offsets = tuple((2 * n, 2 * n + 1) for n in range(len(flat)))
        documents.append(Document("", text, offsets, tuple(tag for _, tag, _ in flat)))
    return Index([read(document, LEXICON) for document in documents])


def meets(element, token):
    word, tag, classes = token
    return (
        (not element.words or word in element.words)
        and (not element.tags or tag in element.tags)
        and classes & element.classes == element.classes
    )


def matches(pattern, run):
    if not pattern:
        return not run
    first, *rest = pattern
    sizes = range(first.least, min(first.most, len(run)) + 1)
    return any(all(meets(first, token) for token in run[:size]) and matches(rest, run[size:]) for size in sizes)


def slow_extract(rule, corpus):
    before, filler, after = (pattern.elements for pattern in rule)
    for number, lines in enumerate(corpus):
        row = [BREAK, *(token for line in lines or [[]] for token in [*line, BREAK])]
        for start in range(len(row)):
            for end in range(start + 1, len(row) + 1):
                if (
                    BREAK not in (row[start], row[end - 1])
                    and matches(filler, row[start:end])
                    and any(matches(before[::-1], row[first:start]) for first in range(start + 1))
                    and any(matches(after, row[end:last]) for last in range(end, len(row) + 1))
                ):
                    yield number, start, end - start


@settings(max_examples=200)
@given(st.lists(rules, max_size=4), st.lists(texts, max_size=3))
def test_the_matcher_extracts_what_trying_every_span_does(some_rules, corpus):
    index = index_of(corpus)
    numbers, starts, lengths = index.extract(some_rules)
    owners = index.text_at(starts)
    found = sorted(zip(numbers, owners, starts - index.firsts[owners], lengths, strict=True))
    assert found == [(n, *span) for n, rule in enumerate(some_rules) for span in slow_extract(rule, corpus)]


@settings(max_examples=100)
@given(st.lists(rules, min_size=1, max_size=4), rules, st.lists(texts, min_size=1, max_size=3))
def test_counts_are_the_weights_of_right_and_wrong_extractions(some_rules, labeller, corpus):
    index = index_of(corpus)
    labelled = {*slow_extract(labeller, corpus), *list(slow_extract(some_rules[0], corpus))[::2]}
    lengths = np.zeros(len(index.rows), np.int64)
    for text, start, length in labelled:
        lengths[index.firsts[text] + start] |= 1 << length
    weights = (index.text_at(np.arange(len(index.rows))) + 1) / 2
    counts = index.count(some_rules, GoldFillers(np.flatnonzero(lengths), lengths, weights), np.inf)
    assert counts.tolist() == [
        [sum((span[0] + 1) / 2 for span in slow_extract(rule, corpus) if (span in labelled) == ok) for ok in (1, 0)]
        for rule in some_rules
    ]


def test_the_widest_list_reaches_its_bound_and_no_further():
    index = index_of([[[("a", "X", 1)] * 100]])
    found = index.extract([(EMPTY, Pattern.of([Element(least=0, most=WIDEST)]), EMPTY)])
    assert set(found.lengths) == set(range(1, WIDEST + 1))
    assert len(found.lengths) == sum(101 - length for length in range(1, WIDEST + 1))


@st.composite
def patterns_with_a_match(draw):
    pattern, run = [], []
    for element in draw(st.lists(elements, max_size=5)):
        fitting = [token for word in WORDS for tag in TAGS if meets(element, token := (word, tag, CLASSES[word]))]
        if fitting:
            pattern.append(element)
            run += draw(st.lists(st.sampled_from(fitting), min_size=element.least, max_size=element.most))
    return tuple(pattern), run


@settings(max_examples=150)
@given(patterns_with_a_match(), patterns_with_a_match())
def test_a_generalisation_matches_what_either_pattern_did(one, other):
    general = generalise(one[0], other[0])
    assert general
    assert all(matches(pattern.elements, run) for pattern in general for run in (one[1], other[1]))


def generalised(one, other):
    first, second = (tuple(Element(frozenset([word])) for word in phrase.split()) for phrase in (one, other))
    return {show((EMPTY, pattern, EMPTY), ()) for pattern in generalise(first, second)}


def test_differing_words_become_a_choice_or_are_dropped():
    assert generalised("oak hall", "elm hall") == {'[("elm"|"oak") "hall"]', '[any "hall"]'}


def test_patterns_of_different_lengths_line_up_on_equal_words():
    assert generalised("oak hall", "oak dining hall") == {'["oak" "dining"{0,1} "hall"]', '["oak" any{0,1} "hall"]'}
    assert generalised("oslo", "new york") == {'[("new"|"oslo"|"york"){0,2}]', "[any{0,2}]"}
