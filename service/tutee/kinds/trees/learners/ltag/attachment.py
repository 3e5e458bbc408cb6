"""The attachment model: how likely each derivation is, given the sentence and its candidate supertags.

It is log-linear and normalised over all of the lattice's derivations. A derivation's score adds up the supertagger's
log probabilities, the features of each attachment between two elementary trees, those of the two words' surroundings,
and those of the words at the edges of each tree's phrase.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.kinds.trees.learners.ltag import chart
from tutee.kinds.trees.learners.ltag.chart import DEPENDENT, HOST, STEP, Factors, Lattice
from tutee.kinds.trees.learners.ltag.extraction import Derivation
from tutee.kinds.trees.learners.ltag.grammar import Grammar
from tutee.kinds.trees.learners.ltag.supertagger import Candidates, family_of
from tutee.kinds.trees.learners.ltag.templates import Templates
from tutee.kinds.trees.learners.ltag.weights import Weights, descend
from tutee.kinds.trees.learners.symbolic.heads import CONJUNCTIONS
from tutee.kinds.trees.learners.symbolic.nodes import COMMA, mark_of
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, hash_text

# An atom is the host's (h) or the dependent's (d). A `site` is a node's label, a side and an operation.
_LINKS = Templates("""
    site d.root, site first d.root, site first d.family d.root, site d.tag, site d.tree, site d.word, site h.tag d.root,
    site h.word d.root, site h.family d.family, site h.tree first d.root, site h.word d.word, site d.root distance,
    site d.root verbs commas, site d.family far, site d.word h.family, site first d.root conjunctions commas
""")
_PAIRS = Templates("""
    distance, h.family d.family distance, h.tag d.tag side, h.family d.family side verbs, h.family d.family side commas,
    h.family d.family side kin, h.family side kin, d.family side verbs commas, h.word d.family side,
    h.family d.word side,
    h.family h.next d.before d.family side, h.before h.family d.before d.family side,
    h.family h.next d.family d.next side, h.before h.family d.family d.next side,
    h.family d.before d.family side, h.family d.family d.next side, h.before h.family d.family side,
    h.family h.next d.family side, d.word distance, h.family d.family side conjunctions
""")
_EDGES = Templates("""
    root side inner, root side outer, root side inner outer, root side outer.word, root side inner.word,
    root side width, tag root side width, root side outer beyond, family root side outer, tree side width
""")
_ROOTS = Templates("root, tree, root tag, root verbs.before, root word")
_DISTANCES = np.array([1, 2, 3, 4, 6, 9, 15])
_SUPERTAG_POWER = 0.7  # The attachments' features see much of the same evidence, so the supertagger's is discounted.
_RATE = 0.025
_LEAST_GRADIENT = 0.0025


@dataclass(frozen=True)
class AttachmentModel:
    grammar: Grammar
    weights: Weights

    def learn(self, words: Sequence[str], candidates: Candidates, derivation: Derivation, weight: float) -> None:
        """Take one step of gradient descent towards a derivation."""
        features, tables = Features(self, words, candidates), self.grammar.tables
        factors = features.factors()
        filled, totals = chart.inside(tables, features.lattice, factors)
        if 0 < totals.sum() < np.inf:
            errors = chart.posteriors(tables, features.lattice, factors, filled, totals)
            self._subtract(derivation, features.lattice, errors)
            keys, gradients = features.gradients(errors)
            descend(self.weights, keys, weight * gradients, _RATE)

    def _subtract(self, derivation: Derivation, lattice: Lattice, counts: Factors) -> None:
        """Take one from the count of each thing that a derivation has."""
        trees = np.array([self.grammar.trees(tree) for tree in derivation.trees])
        chosen = np.flatnonzero(lattice.trees == trees[lattice.words]).tolist()
        counts.roots[chosen[derivation.root]] -= 1
        counts.edges[chosen[derivation.root], [0, -1]] -= 1
        for host, tree, sides in zip(chosen, trees.tolist(), derivation.attached, strict=True):
            for side, attached in enumerate(sides):
                for one, step in zip(attached, self.grammar.steps_taken(tree, side, attached), strict=True):
                    dependent = chosen[one.word]
                    link = lattice.first_link[host * len(lattice.words) + dependent]
                    while lattice.links[link, STEP] != step:
                        link += 1
                    counts.links[link] -= 1
                    counts.edges[dependent, one.start] -= 1
                    counts.edges[dependent, one.end] -= 1

    @cached_property
    def step_keys(self) -> Ints:
        steps = self.grammar.steps
        sites = [hash_text(f"{node} {side} {step.operation}") for node, side, step in steps]
        firsts = [int(step.first) for _, _, step in steps]
        return np.asarray(_LINKS.own + _LINKS.keys({"site": sites, "first": firsts}))

    @cached_property
    def tag_atoms(self) -> Ints:
        """For each tag: its family, and whether it is a verb's or a conjunction's."""
        tags = self.grammar.tags.values
        return np.array([(hash_text(family_of(t)), family_of(t)[:1] in ("V", "v"), t in CONJUNCTIONS) for t in tags])


class Features:
    """A sentence's lattice, and the keys of the features of everything in it."""

    def __init__(self, model: AttachmentModel, words: Sequence[str], candidates: Candidates) -> None:
        self._model, self._priors = model, _SUPERTAG_POWER * np.log(candidates.probs)
        self.lattice = chart.make_lattice(model.grammar.tables, candidates.words, candidates.trees)
        at, hashes = candidates.words, np.array([hash_text(word.lower()) for word in words])
        families, verbs, conjunctions = model.tag_atoms[candidates.best_tags].T
        commas = np.array([mark_of(word) == COMMA for word in words])
        between = _between(families, {"verbs": verbs, "commas": commas, "conjunctions": conjunctions})
        own = {
            "word": hashes[at],
            "tag": candidates.tags,
            "family": model.tag_atoms[candidates.tags, 0],
            "tree": candidates.trees,
            "root": model.grammar.tables.roots[candidates.trees],
        }
        self._hosts, self._dependents = (_LINKS.keys(_as(role, own)) for role in "hd")
        self._between = _LINKS.keys(between)
        self._roots = _ROOTS.own + _ROOTS.keys(own | {"verbs.before": np.minimum(verbs.cumsum() - verbs, 2)[at]})

        padded = np.concatenate([[0], families, [0]])
        around = {"word": hashes, "tag": candidates.best_tags, "family": families}
        around |= {"before": padded[:-2], "next": padded[2:]}
        hosts, dependents = (_PAIRS.keys(_as(role, around)) for role in "hd")
        self._pairs = _PAIRS.own + hosts[:, None] + dependents + _PAIRS.keys(between)
        self._edges = _EDGES.own + _EDGES.keys(own)[:, None] + _edge_keys(hashes, candidates.best_tags + 1)[at]

    def factors(self) -> Factors:
        """Weigh everything, on a scale at which no word's best choice is over 1."""
        weights, lattice = self._model.weights, self.lattice
        links, words = np.empty(len(lattice.links)), lattice.words
        chart.score_links(
            weights.values, lattice, self._hosts, self._dependents, self._between, self._model.step_keys, links
        )
        hosts, dependents = lattice.links[:, HOST], lattice.links[:, DEPENDENT]
        owners = words[dependents]
        links += weights.scores(self._pairs)[words[hosts], owners] + self._priors[dependents]
        roots = weights.scores(self._roots) + self._priors
        edges = weights.scores(self._edges)
        best = np.maximum.reduceat(roots, lattice.first_candidate[:-1])
        np.maximum.at(best, owners, links)
        roots = np.exp(roots - best[words]) * (self._model.grammar.tables.roots[lattice.trees] > 0)
        return Factors(np.exp(links - best[owners]), np.exp(edges), roots)

    def gradients(self, errors: Factors) -> tuple[Ints, Doubles]:
        """The keys of the features of all that has an error worth mending, and each one's error."""
        lattice = self.lattice
        wrong = np.flatnonzero(abs(errors.links) > _LEAST_GRADIENT)
        hosts, dependents, steps = lattice.links[wrong].T
        pair = lattice.words[hosts], lattice.words[dependents]
        links = self._hosts[hosts] + self._dependents[dependents] + self._between[pair] + self._model.step_keys[steps]
        of_pairs = np.zeros(self._pairs.shape[:2])
        np.add.at(of_pairs, pair, errors.links[wrong])
        keys, gradients = [], []
        for all_keys, error in zip(
            (links, self._pairs, self._edges, self._roots),
            (errors.links[wrong], of_pairs, errors.edges, errors.roots),
            strict=True,
        ):
            kept = abs(error) > _LEAST_GRADIENT
            keys.append(all_keys[kept].ravel())
            gradients.append(error[kept].repeat(all_keys.shape[-1]))
        return np.concatenate(keys), np.concatenate(gradients)


def _as(role: str, atoms: dict[str, Ints]) -> dict[str, Ints]:
    return {f"{role}.{name}": atom for name, atom in atoms.items()}


def _between(families: Ints, marks: dict[str, Ints]) -> dict[str, Ints]:
    """For each host and dependent, how they lie and what is between them. `kin` are words of the host's family."""
    places = np.arange(len(families))
    offsets = places - places[:, None]
    low, high = np.minimum(places, places[:, None]), np.maximum(places, places[:, None])
    distances = np.searchsorted(_DISTANCES, abs(offsets), "right")
    atoms = {"side": np.sign(offsets), "distance": np.sign(offsets) * distances, "far": np.minimum(distances, 3)}
    for name, marked in marks.items():
        counts = marked.cumsum()
        atoms[name] = np.minimum((counts - marked)[high] - counts[low], 2)
    kin = families[:, None] == families
    counts, hosts = kin.cumsum(axis=1), places[:, None]
    return atoms | {"kin": np.minimum((counts - kin)[hosts, high] - counts[hosts, low], 2)}


def _edge_keys(words: Ints, tags: Ints) -> Ints:
    """For each word and fencepost, the part of the keys that says what is beside the edge of a phrase."""
    places, posts = np.arange(len(words))[:, None], np.arange(len(words) + 1)
    padded_words, padded_tags = (np.concatenate([[0, 0], atom, [0, 0]]) for atom in (words, tags))
    outwards = np.array([[-1], [1]])
    inner = posts + np.array([[2], [1]])
    beside = _EDGES.keys(
        {
            "side": np.broadcast_to(outwards, inner.shape),
            "inner": padded_tags[inner],
            "outer": padded_tags[inner + outwards],
            "beyond": padded_tags[inner + 2 * outwards],
            "inner.word": padded_words[inner],
            "outer.word": padded_words[inner + outwards],
        }
    )
    sides = (posts > places).astype(np.intp)
    widths = np.searchsorted(_DISTANCES, abs(posts - sides - places), "right")
    return beside[sides, posts] + _EDGES.keys({"width": widths})
