"""The parts of `ltag`: its elementary trees, its chart, its abstaining and its retraining."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.trees.test_grammars import HELD_OUT, SAMPLE, TRAIN, example, fit, parse, predict, reloaded, score, trained
from tutee.kinds.trees.learners.ltag import chart, derivations
from tutee.kinds.trees.learners.ltag.attachment import Features
from tutee.kinds.trees.learners.ltag.chart import DEPENDENT, Factors
from tutee.kinds.trees.learners.ltag.extraction import ADJOIN, JOIN, RIGHT, SISTER, SUBSTITUTE, SpineNode, extract
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.kinds.trees.learners.symbolic.nodes import branches
from tutee.kinds.trees.penn import from_brackets, to_brackets


def derivation_of(brackets):
    tree = from_brackets(brackets)
    return extract(branches(tree, tree.words, tree.tags), len(tree.words), head_rules(""))


@pytest.fixture(scope="module")
def filled():
    model, words = trained("ltag"), max((one.value.words for one in HELD_OUT), key=len)[:9]
    features = Features(model.attachment, words, model.supertagger.candidates(words))
    parts = model.grammar.tables, features.lattice, features.factors()
    return parts, *chart.inside(*parts)


def test_a_verb_has_the_same_elementary_tree_whatever_adjoins_to_it():
    plain = derivation_of("(S (NP (PRP we)) (VP (VB sell) (NP (NN fish))))")
    full = derivation_of(
        "(S (NP (PRP we)) (VP (VP (VB sell) (NP (NN fish)) (PP (IN at) (NP (NN sea)))) (CC and) (VP (VB rest))))"
    )
    assert full.trees[1] == plain.trees[1] == (SpineNode("VP", right=("NP",)), SpineNode("S", left=("NP",)))
    assert [one.operation for one in full.attached[1][RIGHT]] == [SUBSTITUTE, SISTER, ADJOIN, JOIN]


@pytest.mark.parametrize(
    "brackets",
    [
        "(NP (NP (NP (DT the) (NN net)) (PP (IN of) (NP (NN rope)))) (, ,) (ADJP (JJ torn)))",
        "(S (CC But) (S (NP (PRP we)) (VP (VBD left))) (CC and) (S (NP (PRP she)) (VP (VBD stayed))) (. .))",
        "(S (ADVP (RB Then)) (S (NP (PRP we)) (VP (VBD gave) (NP (PRP her)) (NP (NN fish)))))",
        "(FRAG (NP (NN fish)))",
    ],
)
def test_a_derivation_gives_back_the_tree_that_it_was_cut_from(brackets):
    taught = example(brackets)
    assert to_brackets(predict(fit("ltag", [taught]), [taught])[0].value) == brackets


def test_each_word_has_one_place_in_all(filled):
    (tables, lattice, factors), summed, totals = filled
    shares = chart.posteriors(tables, lattice, factors, summed, totals)
    as_dependent = np.bincount(lattice.words[lattice.links[:, DEPENDENT]], shares.links)
    assert as_dependent + np.bincount(lattice.words, shares.roots) == pytest.approx(1, abs=0.01)


def test_posteriors_are_the_derivatives_of_the_total(filled):
    (tables, lattice, factors), summed, totals = filled
    shares = chart.posteriors(tables, lattice, factors, summed, totals)
    for name in Factors._fields:
        direction = np.random.default_rng(0).random(getattr(factors, name).shape)
        moved = factors._replace(**{name: getattr(factors, name) * np.exp(1e-5 * direction)})
        slope = np.log(chart.inside(tables, lattice, moved)[1].sum() / totals.sum()) / 1e-5
        assert slope == pytest.approx((getattr(shares, name) * direction).sum(), rel=0.01)


def test_sampled_derivations_have_each_phrase_as_often_as_its_posterior_says(filled):
    (tables, lattice, factors), summed, totals = filled
    shares, random = chart.posteriors(tables, lattice, factors, summed, totals), np.random.default_rng(0)
    chosen = Counter()
    for root in random.choice(len(totals), 500, p=shares.roots):
        chosen.update(derivations.read(tables, lattice, factors, summed, np.array([[root, 0, 9]]), random)[1].tolist())
    assert [chosen[at] / 500 for at in range(len(totals))] == pytest.approx(shares.edges.sum(axis=1) / 2, abs=0.08)


def test_it_abstains_where_its_elementary_trees_do_not_fit_together_and_collins_does_not():
    taught = [example("(S (NP (N we)) (VP (V left)))"), example("(S (NP (N rain)) (VP (V fell)))")]
    ltag, collins = (parse(fit(name, taught), "we left rain fell") for name in ("ltag", "collins"))
    assert ltag.certainty == 0 < collins.certainty
    assert to_brackets(ltag.value) == "(S (S (NP (N we)) (VP (V left))) (S (NP (N rain)) (VP (V fell))))"


def test_added_trees_are_learned_on_top_of_a_saved_model_which_stays_as_it_was():
    before = predict(trained("ltag"), HELD_OUT)
    grown = fit("ltag", SAMPLE, trained("ltag"))
    assert grown.history.at_cold_start == len(TRAIN)
    assert score(HELD_OUT, predict(grown, HELD_OUT)) > score(HELD_OUT, before) + 5
    assert predict(fit("ltag", SAMPLE, reloaded("ltag", trained("ltag"))), HELD_OUT) == predict(grown, HELD_OUT)
    assert predict(reloaded("ltag", trained("ltag")), HELD_OUT) == predict(trained("ltag"), HELD_OUT) == before


@pytest.mark.parametrize(
    "earlier", [TRAIN[:9], [*TRAIN[:8], HELD_OUT[0]], [replace(TRAIN[0], weight=0.3), *TRAIN[1:8]], TRAIN[:4]]
)
def test_it_starts_afresh_once_a_tree_is_removed_or_reweighted_or_the_trees_have_doubled(earlier):
    retrained = fit("ltag", TRAIN[:8], fit("ltag", earlier))
    assert predict(retrained, HELD_OUT) == predict(fit("ltag", TRAIN[7::-1]), HELD_OUT)
