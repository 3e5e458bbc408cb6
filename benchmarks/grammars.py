"""`collins`, `ltag` and `pcfg` on the WSJ sample: python -m benchmarks.grammars [accuracy] [nltk].

Scores are labelled F1 on the test sentences of up to 40 words, without their tags. Times are CPU time.
"""

import math
import random
import sys
import time
from collections.abc import Sequence
from statistics import mean

import nltk

from benchmarks.corpora import CORPORA
from tutee.core.data import Example, Prediction
from tutee.core.kind import Reading
from tutee.core.learner import Model, Resources
from tutee.kinds import find_learner
from tutee.kinds.trees import metric
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.learners.counting.model import CountingModel
from tutee.kinds.trees.learners.pcfg.grammar import TreebankGrammar
from tutee.kinds.trees.tokens import plain_words
from tutee.kinds.trees.value import Node, Tree

Examples = Sequence[Example[Tree]]


def fit(name: str, examples: Examples, previous: Model[Tree] | None = None) -> Model[Tree]:
    return find_learner(TREES, name).fit(examples, previous, Resources())


def predict(model: Model[Tree], examples: Examples) -> list[Prediction[Tree]]:
    return model.predict([example.document for example in examples])


def score(examples: Examples, predictions: Sequence[Prediction[Tree]]) -> float:
    return float(metric.report([e.value for e in examples], [p.value for p in predictions])["score"])


def accuracy(train: Examples, test: Examples) -> None:
    samples = [random.Random(seed).sample(train, 500) for seed in range(3)]
    bare = [[Example(e.document, e.value.without_tags()) for e in sample] for sample in samples]
    mistakes = {}
    for name in ("collins", "ltag", "pcfg"):
        predict(fit(name, train[:20]), test[:1])  # Compiles.
        began = time.process_time()
        model = fit(name, train)
        trained = time.process_time()
        predictions = predict(model, test)
        speed = len(test) / (time.process_time() - trained)
        tagged, untagged = ([score(test, predict(fit(name, s), test)) for s in sort] for sort in (samples, bare))
        print(
            f"{name}: all trees {score(test, predictions):.1f}, trained in {trained - began:.1f} s, {speed:.0f} "
            f"sentences/s; 500 trees {mean(tagged):.1f}; 500 without tags {mean(untagged):.1f}"
        )
        pairs = list(zip(test, predictions, strict=True))
        for low in range(0, 40, 10):
            examples, guesses = zip(
                *[pair for pair in pairs if low < len(pair[0].value.words) <= low + 10], strict=True
            )
            certainty = mean(guess.certainty for guess in guesses)
            print(f"  {low + 1}-{low + 10} words: certainty {certainty:.2f}, F1 {score(examples, guesses):.1f}")
        mistakes[name] = {(e.document, part) for e, p in pairs for part in p.parts if part not in e.value.parts()}
    for name, other in (("collins", "ltag"), ("ltag", "collins")):
        print(
            f"{len(mistakes[name] - mistakes[other]) / len(mistakes[name]):.0%} of {name}'s wrong brackets are its own"
        )


def nltk_rules(trees: Sequence[Tree]) -> list[nltk.ProbabilisticProduction]:
    """The rules that NLTK itself induces from the trees, down to their tags."""

    def convert(node: Node | int, tags: Sequence[str]) -> nltk.Tree:
        if isinstance(node, int):
            return nltk.Tree(f"tag {tags[node]}", ["word"])
        return nltk.Tree(node.label, [convert(child, tags) for child in node.children])

    rules = [rule for tree in trees for rule in nltk.Tree("", [convert(tree.root(), tree.tags or ())]).productions()]
    return [rule for rule in nltk.induce_pcfg(nltk.Nonterminal(""), rules).productions() if rule.is_nonlexical()]


def nltk_grammar(rules: Sequence[nltk.ProbabilisticProduction], model: Model[Tree], words: Sequence[str]) -> nltk.CFG:
    """Those rules, and the model's word probabilities. Its words are "0", "1" and so on."""
    assert isinstance(model, CountingModel)
    leaves = model.tagger.candidates(plain_words(words))[["position", "tag", "emission"]].tolist()
    lexicon = [
        nltk.ProbabilisticProduction(
            nltk.Nonterminal(f"tag {model.symbols.values[tag].name}"), [str(at)], prob=emission
        )
        for at, tag, emission in leaves
    ]
    return nltk.CFG(nltk.Nonterminal(""), [*rules, *lexicon], calculate_leftcorners=False)


def nltk_log_probability(grammar: nltk.CFG, size: int) -> float:
    parser = nltk.ViterbiParser(grammar, max_time=None)
    return max((math.log(tree.prob()) for tree in parser.parse(map(str, range(size)))), default=-math.inf)


def own_log_probability(model: Model[Tree], words: Sequence[str]) -> float:
    assert isinstance(model, CountingModel) and isinstance(model.grammar, TreebankGrammar)
    return model.grammar.log_probability(model.symbols.values, model.tagger.candidates(plain_words(words)))


def against_nltk(train: Examples, test: Examples) -> None:
    short = [example for example in test if len(example.value.words) <= 12][:20]
    model, rules = fit("pcfg", train), nltk_rules([example.value for example in train])
    predict(model, short[:1])
    began = time.process_time()
    predict(model, short)
    ours, theirs, gap = time.process_time() - began, 0.0, 0.0
    for words in (example.value.words for example in short):
        grammar = nltk_grammar(rules, model, words)
        began = time.process_time()
        expected = nltk_log_probability(grammar, len(words))
        theirs += time.process_time() - began
        gap = max(gap, abs(expected - own_log_probability(model, words)))
    print(f"{len(short)} sentences: pcfg {ours:.3f} s, NLTK {theirs:.1f} s, {theirs / ours:.0f} times as long")
    print(f"largest difference in log probability {gap:.1e}")


def main() -> None:
    train, test = (TREES.read_labelled(CORPORA / f"trees/wsj/{n}.mrg", Reading()).examples for n in ("train", "test"))
    benchmarks = {"accuracy": accuracy, "nltk": against_nltk}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name](train, [example for example in test if len(example.value.words) <= metric.SHORT_SENTENCE])


if __name__ == "__main__":
    main()
