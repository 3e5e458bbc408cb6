"""Anchor each goal of a training form on the word that calls for it, or on none.

A goal with a constant anchors on that constant's first word, and one that nearly every form has gets no anchor. The
rest are linked by IBM model 1, run in both directions and trained to agree, with a prior for words that look or mean
like the predicate's name and stand in about the same place. Links are then taken greedily, one to one.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from tutee.core.learner import Encoder, Floats
from tutee.kinds.forms.learners.names import covered
from tutee.kinds.forms.learners.templates import HERE, Pair, all_goals
from tutee.kinds.forms.terms import Compound, Term, subterms

_ROUNDS = 8
_MIN_LINK = 0.15
_SMOOTHING = 1.0  # Keeps a rare word from claiming whatever it stands beside.
_UNCALLED, _UNUSED = 0.02, 1.0  # The weights of a goal without a word, and of a word without a goal.
_SPELLING, _MEANING, _DISTANCE = 3.0, 6.0, 2.0
Integers = NDArray[np.intp]
Doubles = NDArray[np.float64]
Anchors = list[int | None]  # One for each of `all_goals`.


def stem(word: str) -> str:
    """Cut a word to six letters. This is crude, and so about as good in any language that inflects by endings."""
    word = word.casefold()
    return word.removesuffix("s") if 3 < len(word) <= 6 else word[:6]


@lru_cache(maxsize=10_000)
def name_words(template: Term) -> tuple[str, ...]:
    """The words of a template's predicate and literal atoms."""
    atoms = [part.name if isinstance(part, Compound) and HERE not in part.args else part for part in subterms(template)]
    text = " ".join(atom for atom in atoms if isinstance(atom, str))
    return tuple([word.casefold() for word in regex.findall(r"\p{Lu}?[^\W\p{Lu}_]+|\p{Lu}+", text)])


def spelling_likeness(word: str, template: Term) -> float:
    """Score from 0 to 1 how long a prefix a case-folded word shares with a word of the template's name."""
    best = 0.0
    for name in name_words(template):
        if word == name:
            return 1.0
        if word[:3] == name[:3]:
            shared = max(length for length in range(len(name) + 1) if word[:length] == name[:length])
            if shared >= 0.7 * min(len(word), len(name)):
                best = max(best, (2 * shared / (len(word) + len(name))) ** 0.5)
    return best


def meanings(phrases: Sequence[Sequence[str]], encoder: Encoder) -> Floats:
    """Encode each phrase alone, as a unit vector; an empty phrase gets zeros."""
    vectors = np.zeros((len(phrases), encoder.width // 2), np.float32)
    filled = [index for index, phrase in enumerate(phrases) if phrase]
    for index, encoded in zip(filled, encoder.encode([phrases[index] for index in filled]), strict=True):
        vectors[index] = encoded[:, : encoder.width // 2].mean(axis=0)
    if filled:
        vectors[filled] -= vectors[filled].mean(axis=0)  # Words encoded alone have much in common.
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return vectors


def ubiquitous(pairs: Sequence[Pair]) -> set[Term]:
    """The templates without constants that nearly every form has."""
    counts = Counter(
        t for pair in pairs for t in {goal.template for goal in all_goals(pair.goals) if not goal.constants}
    )
    return {template for template, count in counts.items() if count >= 0.9 * (len(pairs) + 1)}


def align(pairs: Sequence[Pair], encoder: Encoder | None) -> list[Anchors]:
    common = ubiquitous(pairs)
    anchors: list[Anchors] = []
    words: dict[str, int] = {}
    templates: dict[Term, int] = {}
    links, gaps, occurrences = [], [], []
    for index, pair in enumerate(pairs):
        goals = list(all_goals(pair.goals))
        anchors.append([goal.constants[0].start if goal.constants else None for goal in goals])
        named = covered(match for goal in goals for match in goal.constants)
        free = [(at, words.setdefault(w.casefold(), len(words))) for at, w in enumerate(pair.words) if at not in named]
        occurrences += [word for _, word in free]
        for place, goal in enumerate(goals):
            if not goal.constants and goal.template not in common:
                template = templates.setdefault(goal.template, len(templates))
                links += [(index, place, at, word, template) for at, word in free]
                gaps += [abs((place + 0.5) / len(goals) - (at + 0.5) / len(pair.words)) for at, _ in free]
    if not links:
        return anchors
    pair_ids, goal_ids, positions, word_ids, template_ids = np.array(links).T
    affinity = _affinity(list(words), list(templates), word_ids, template_ids, encoder)
    prior = np.exp(affinity - _DISTANCE * np.array(gaps))
    stems = np.unique([stem(word) for word in words], return_inverse=True)[1]
    word = stems[word_ids]
    seen = np.bincount(stems[occurrences])[word]
    strength = _agree(_ids(pair_ids, goal_ids), _ids(pair_ids, positions), word, template_ids, prior, seen)
    for link in np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > _MIN_LINK**2)]:
        index, place, at, _, _ = links[link]
        if anchors[index][place] is None and at not in anchors[index]:
            anchors[index][place] = at
    return anchors


def _affinity(
    words: list[str], templates: list[Term], word_ids: Integers, template_ids: Integers, encoder: Encoder | None
) -> Doubles:
    met, back = np.unique(word_ids * len(templates) + template_ids, return_inverse=True)
    word, template = np.divmod(met, len(templates))
    affinity = _SPELLING * np.array(
        [spelling_likeness(words[w], templates[t]) for w, t in zip(word, template, strict=True)]
    )
    if encoder:
        cosines = meanings([[w] for w in words], encoder) @ meanings([name_words(t) for t in templates], encoder).T
        affinity += _MEANING * cosines[word, template].clip(0, 0.6)
    return np.asarray(affinity[back], np.float64)


def _ids(major: Integers, minor: Integers) -> Integers:
    return np.unique(major * (minor.max() + 1) + minor, return_inverse=True)[1]


def _agree(
    goal: Integers, token: Integers, word: Integers, template: Integers, prior: Doubles, seen: Integers
) -> Doubles:
    """Run IBM model 1 both ways, and return the product of each link's two posteriors. Arrays are by link."""
    types = _ids(word, template)
    goals_seen = np.bincount(template, 1 / np.bincount(goal)[goal])[template]
    frequency = seen / seen[np.unique(word, return_index=True)[1]].sum()
    counts = prior / np.bincount(goal, prior)[goal]
    for _ in range(_ROUNDS):
        together = np.bincount(types, counts)[types] + 1e-6
        calls = prior * together / (seen + _SMOOTHING)
        to_word = calls / (np.bincount(goal, calls)[goal] + _UNCALLED)
        spells = prior * together / goals_seen
        to_goal = spells / (np.bincount(token, spells)[token] + _UNUSED * frequency)
        counts = to_word * to_goal
    return counts
