"""What `collins`, `ltag` and `pcfg` do for their users."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.grammars import nltk_grammar, nltk_log_probability, nltk_rules, own_log_probability, predict, score
from tutee.core.data import Example, Part
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.core.learner import Resources, Saved
from tutee.kinds import find_learner
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.learners.counting.tagger import Tagger
from tutee.kinds.trees.penn import from_brackets, to_brackets
from tutee.kinds.trees.tokens import document_of

SAMPLE = TREES.read_labelled(TREES.sample.labelled, Reading()).examples
TRAIN, HELD_OUT = SAMPLE[:50], SAMPLE[50:]
VERB_ATTACHED = "(S (NP (N we)) (VP (V {}) (NP (N fish)) (PP (P with) (NP (N {})))))"
NOUN_ATTACHED = "(S (NP (N we)) (VP (V {}) (NP (NP (N fish)) (PP (P with) (NP (N {}))))))"

each_parser = pytest.mark.parametrize("name", ["collins", "ltag", "pcfg"])
each_counting = pytest.mark.parametrize("name", ["collins", "pcfg"])
each_lexicalised = pytest.mark.parametrize("name", ["collins", "ltag"])


def fit(name, examples, previous=None, head_rules=""):
    return find_learner(TREES, name).fit(examples, previous, Resources(options={"head_rules": head_rules}))


@cache
def trained(name):
    return fit(name, TRAIN)


def example(brackets, weight=1.0):
    tree = from_brackets(brackets)
    return Example(document_of(brackets, tree.words), tree, weight)


def untagged(examples):
    return [replace(one, value=one.value.without_tags()) for one in examples]


def parse(model, text):
    return model.predict([document_of("", text.split())])[0]


def reloaded(name, model):
    meta, arrays, _ = model.save()
    return find_learner(TREES, name).load(Saved(json.loads(json.dumps(meta)), arrays), Resources())


def assert_alike(first, second):
    for a, b in zip(predict(first, HELD_OUT), predict(second, HELD_OUT), strict=True):
        assert a.value == b.value
        assert a.certainty == pytest.approx(b.certainty, abs=1e-3)


@each_parser
def test_it_tags_and_parses_sentences_that_it_has_not_seen(name):
    predictions = predict(trained(name), HELD_OUT)
    report = TREES.report(HELD_OUT, [prediction.value for prediction in predictions], Resources())
    assert report["score"] > 60
    assert report["tagging_accuracy"] > 60


@each_parser
def test_it_is_surer_and_better_on_what_it_was_taught(name):
    seen, unseen = predict(trained(name), TRAIN[:14]), predict(trained(name), HELD_OUT)
    assert score(TRAIN[:14], seen) > max(85, score(HELD_OUT, unseen))
    assert sum(p.certainty for p in seen) > sum(p.certainty for p in unseen)


@each_parser
@given(
    words=st.lists(
        st.sampled_from(["the", "boat", "left", "and", ",", "(", '"', "猫", "3.5", "Ærø"]), min_size=1, max_size=12
    )
)
def test_any_words_get_a_tree_and_a_certainty_for_each_constituent(name, words):
    prediction = parse(trained(name), " ".join(words))
    assert prediction.value.words == tuple(words)
    assert set(prediction.parts) == set(prediction.value.parts())
    assert all(0 <= one.certainty <= 1 for one in [prediction, *prediction.parts.values()])


@each_lexicalised
def test_the_words_decide_an_attachment(name):
    by_verb, by_noun = (
        VERB_ATTACHED.format("catch", "nets"),
        NOUN_ATTACHED.format("like", "sails").replace("fish", "boats"),
    )
    model = fit(name, [example(by_verb, 50), example(by_noun, 50)])
    assert to_brackets(parse(model, "we catch fish with nets").value) == by_verb
    assert to_brackets(parse(model, "we like boats with sails").value) == by_noun


@each_parser
@pytest.mark.parametrize("heavier", [0, 1])
def test_the_heavier_of_two_readings_wins_and_what_both_have_is_certain(name, heavier):
    readings = [shape.format("see", "lamps") for shape in (VERB_ATTACHED, NOUN_ATTACHED)]
    model = fit(name, [example(readings[heavier], 10), example(readings[1 - heavier], 1)])
    prediction = parse(model, "we see fish with lamps")
    assert to_brackets(prediction.value) == readings[heavier]
    assert prediction.parts[Part("PP", (3, 5))].certainty > 0.99
    assert prediction.certainty < 1


@each_counting
def test_adding_removing_and_reweighting_trees_gives_the_model_of_a_fresh_start(name):
    odd = example("(ODD (NP (ZZ the) (ZZ boat)) (ODDER (ZZ left)))")
    earlier = fit(name, [odd, *TRAIN[:5], *[replace(one, weight=0.3) for one in TRAIN[5:30]], *HELD_OUT])
    before = predict(earlier, HELD_OUT)
    assert_alike(fit(name, TRAIN, earlier), trained(name))
    assert predict(earlier, HELD_OUT) == before


@each_counting
def test_a_saved_model_predicts_the_same_and_is_built_on_without_recounting(name, monkeypatch):
    loaded, counted, learn = reloaded(name, trained(name)), [], Tagger.learn
    assert predict(loaded, HELD_OUT) == predict(trained(name), HELD_OUT)
    monkeypatch.setattr(Tagger, "learn", lambda self, words, *rest: counted.append(words) or learn(self, words, *rest))
    grown = fit(name, SAMPLE[1:52], loaded)
    assert len(counted) == 3
    assert_alike(grown, fit(name, SAMPLE[1:52]))


@each_parser
def test_with_no_trees_there_is_no_parse_and_one_tree_is_enough(name):
    for empty in (fit(name, []), fit(name, [], trained(name)), fit(name, [replace(TRAIN[0], weight=0)])):
        prediction = parse(reloaded(name, empty), "the boat left")
        assert (prediction.value, prediction.certainty) == (None, 0)
    assert score(TRAIN[:1], predict(fit(name, TRAIN[:1], empty), TRAIN[:1])) == 100


@each_parser
def test_trees_without_tags_train_on_induced_classes_that_stay_hidden(name):
    predictions = predict(fit(name, untagged(TRAIN), trained(name)), HELD_OUT)
    assert score(HELD_OUT, predictions) > 45
    assert all(prediction.value.tags is None for prediction in predictions)


@each_parser
def test_trees_without_tags_add_to_a_tagged_treebank_and_can_be_taken_back(name):
    mixed = fit(name, TRAIN + untagged(HELD_OUT), trained(name))
    predictions = predict(mixed, HELD_OUT)
    assert score(HELD_OUT, predictions) > score(HELD_OUT, predict(trained(name), HELD_OUT)) + 5
    assert all(prediction.value.tags for prediction in predictions)
    assert_alike(fit(name, TRAIN, reloaded(name, mixed)), trained(name))


@each_parser
@pytest.mark.parametrize("head_rules", ["", "* right"])
def test_other_labels_and_scripts(name, head_rules):
    shape = "(文 (句 (名 {}) (助 が)) (述 (句 (名 {}) (助 を)) (動 {})))"
    taught = [example(shape.format(*words)) for words in ("猫魚食", "犬肉見", "鳥虫探")]
    assert to_brackets(parse(fit(name, taught, head_rules=head_rules), "犬 が 虫 を 食").value) == shape.format(
        *"犬虫食"
    )


@each_lexicalised
def test_new_head_rules_take_effect_on_the_old_trees(name):
    changed = fit(name, TRAIN, trained(name), head_rules="* left")
    assert_alike(changed, fit(name, TRAIN, head_rules="* left"))
    assert predict(changed, HELD_OUT) != predict(trained(name), HELD_OUT)


def test_a_head_rules_direction_may_have_capitals():
    assert_alike(fit("collins", TRAIN, head_rules="* Right"), fit("collins", TRAIN, head_rules="* right"))


def test_bad_head_rules_are_reported_by_line():
    with pytest.raises(TuteeError, match=r"Line 2 .*VP sideways"):
        fit("collins", [], head_rules="# Verbs\nVP sideways VB")


@each_parser
def test_without_a_whole_parse_the_fragments_go_under_one_root(name):
    model = fit(name, [example("(S (NP (D the) (N boat)) (VP (V left)))", 10_000)])
    prediction = parse(model, "the")
    assert (to_brackets(prediction.value), prediction.certainty) == ("(S (D the))", 0)


def test_fragments_are_the_largest_phrases_found():
    model = fit("pcfg", [example("(S (NP (D the) (N boat)) (VP (V left)))", 10_000)])
    prediction = parse(model, "the boat the boat")
    assert to_brackets(prediction.value) == "(S (NP (D the) (N boat)) (NP (D the) (N boat)))"
    assert prediction.certainty == 0


@each_parser
def test_a_very_long_sentence_is_parsed_in_pieces(name):
    words = [word for one in TRAIN for word in one.value.words]
    prediction = parse(trained(name), " ".join(words))
    assert prediction.certainty == 0
    assert len(prediction.value.constituents) > len(words) / 3


@each_parser
def test_threads_can_share_a_model(name):
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(predict, [fit(name, TRAIN)] * 2, [HELD_OUT] * 2)
    assert first == second == predict(trained(name), HELD_OUT)


def test_the_two_lexicalised_parsers_make_different_mistakes():
    collins, ltag = (
        {
            (one.document, part)
            for one, prediction in zip(SAMPLE[20:], predict(fit(name, SAMPLE[:20]), SAMPLE[20:]), strict=True)
            for part in set(prediction.parts) - set(one.value.parts())
        }
        for name in ("collins", "ltag")
    )
    assert len(collins & ltag) < 0.75 * len(collins | ltag)


@pytest.mark.parametrize("words", [one.value.words for one in SAMPLE[::4]], ids=lambda words: words[1])
def test_pcfg_gives_the_best_parse_the_probability_that_nltk_does(words):
    grammar = nltk_grammar(nltk_rules([one.value for one in TRAIN]), trained("pcfg"), words)
    assert own_log_probability(trained("pcfg"), words) == pytest.approx(nltk_log_probability(grammar, len(words)))


def test_pcfg_returns_the_best_of_all_parses_with_each_brackets_share_of_them():
    taught = [example(shape.format("see", "lamps")) for shape in (VERB_ATTACHED, NOUN_ATTACHED)]
    model, words = fit("pcfg", taught), ["we", "see", "fish", "with", "lamps", "with", "lamps", "with", "fish"]
    grammar = nltk_grammar(nltk_rules([one.value for one in taught]), model, words)
    chances = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    parses = []
    for tree in nltk.BottomUpChartParser(grammar).parse([str(position) for position in range(len(words))]):
        parts = {
            Part(t.label(), (int(t.leaves()[0]), int(t.leaves()[-1]) + 1)) for t in tree[0].subtrees() if t.height() > 2
        }
        parses.append((math.prod(chances[rule.lhs(), rule.rhs()] for rule in tree.productions()), parts))
    prediction, total = parse(model, " ".join(words)), sum(chance for chance, _ in parses)
    assert len(parses) > 5
    assert set(prediction.parts) in [
        parts for chance, parts in parses if math.isclose(chance, max(c for c, _ in parses))
    ]
    for part, evidence in prediction.parts.items():
        share = sum(chance for chance, parts in parses if part in parts) / total
        assert evidence.certainty == pytest.approx(share, abs=1e-4)
