"""The clicks, drags and keys that it takes to correct suggested parses: python -m benchmarks.tree_editor.

A scripted annotator knows the right tree, and takes the shortest way there that it can find. It works on the results
that the editor is sent, and a click on an alternative gets the reply that tutee gives.
"""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from benchmarks.grammars import Examples
from benchmarks.span import RECIPE, read
from tutee.core.data import Example, Json, Part, Prediction
from tutee.core.label_config import LabelConfig, Targets
from tutee.core.learner import Resources
from tutee.kinds.trees.config import ALTERNATIVES, CHANGES_CONTROL, LIST_CONTROL
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.value import Constituent, Tree
from tutee.training.trainer import make_trainer


def by_hand(shown: Tree, wanted: Tree, removes_together: bool) -> int:
    """The actions that mend the brackets: removals, then renamings and resizings, then additions.

    Each takes two: a click and a key, a click and a drag, or a key and a drag. Removing several together takes a click
    for each and one key. One Esc lets go of the last phrase before drawing.
    """
    old: list[Constituent] = []
    new: list[Constituent] = []
    ours, theirs = shown.chains(), wanted.chains()
    for span in ours.keys() | theirs.keys():
        have, want = list(ours.get(span, ())), list(theirs.get(span, ()))
        while want and want[0] in have:  # A new phrase goes on top, so only the foot of a chain can be kept.
            at = have.index(want.pop(0))
            old += [Constituent(*span, label) for label in have[:at]]
            have = have[at + 1 :]
        if len(have) == len(want):  # Renaming keeps a phrase's place.
            changes = [pair for pair in zip(have, want, strict=True) if pair[0] != pair[1]]
            have, want = [label for label, _ in changes], [label for _, label in changes]
        old += [Constituent(*span, label) for label in have]
        new += [Constituent(*span, label) for label in want]
    is_one_step = [[sum(x != y for x, y in zip(a, b, strict=True)) <= 1 for b in new] for a in old]
    changed = int((maximum_bipartite_matching(csr_array(np.array(is_one_step))) >= 0).sum()) if old and new else 0
    removed, added = len(old) - changed, len(new) - changed
    removing = removed + 1 if removes_together and removed else 2 * removed
    return removing + 2 * changed + 2 * added + bool(changed and added)


def clicked(targets: Targets, example: Example[Tree], result: Sequence[Json], letter: str) -> list[Json]:
    """The result after a click on an alternative."""
    box = [item | {"value": {"text": [f".{letter}"]}} for item in result if item["from_name"] == CHANGES_CONTROL]
    reply = TREES.editor.check(targets, example.document, box, Resources())
    return list({item["id"]: item for item in (*result, *reply)}.values())


def correct(targets: Targets, example: Example[Tree], guess: Prediction[Tree], together: bool) -> tuple[int, int, Tree]:
    """The actions with no alternatives, and with them; and the tree once those that help have been taken."""
    tree_in = partial(TREES.editor.from_result, targets, example.document)

    def left(result: Sequence[Json]) -> int:
        return by_hand(tree_in(result), example.value, together)

    result = TREES.editor.to_result(targets, example.document, guess, Resources())
    before, clicks = left(result), 0
    while left(result):
        listed = [line for item in result if item["from_name"] == LIST_CONTROL for line in item["value"]["text"]]
        letters = [letter for letter, line in zip(ALTERNATIVES, listed, strict=False) if line]
        best = min((clicked(targets, example, result, letter) for letter in letters), key=left, default=result)
        if left(best) + 1 >= left(result):
            break
        result, clicks = best, clicks + 1
    return before, clicks + left(result), tree_in(result)


def wrong_tags(shown: Tree, wanted: Tree) -> int:
    """The tags, and the phrases' sets of function tags, that are left to mend. Each takes two clicks."""
    right = set(shown.constituents)
    parts: set[Part] = set(shown.parts())
    functions = sum(one not in right and (one.part in parts or bool(one.functions)) for one in wanted.constituents)
    return functions + len(set(wanted.tag_parts()) - set(shown.tag_parts()))


def report(targets: Targets, test: Examples, guesses: Sequence[Prediction[Tree]]) -> None:
    for together in (False, True):
        outcomes = [correct(targets, *pair, together) for pair in zip(test, guesses, strict=True)]
        for count in (50, len(test)):
            befores, afters, trees = zip(*outcomes[:count], strict=True)
            tags = sum(wrong_tags(tree, example.value) for tree, example in zip(trees, test, strict=False))
            print(
                f"{count} parses, removing {'together' if together else 'one by one'}: {sum(befores)} actions by hand, "
                f"{sum(afters)} with alternatives ({1 - sum(afters) / sum(befores):.1%} fewer); {tags} tags to mend"
            )
    offered = [min(len(guess.alternatives()), len(ALTERNATIVES)) for guess in guesses]
    print(f"{np.mean(offered):.1f} alternatives a sentence")


def main() -> None:
    train, test = read("wsj/train.mrg"), random.Random(0).sample(read("wsj/test.mrg"), 300)
    labels = sorted({part.label for example in (*train, *test) for part in example.value.parts()})
    config = TREES.new_config(labels, False, TREES.schema(Resources(), train))
    for size in (500, 60):
        model = make_trainer(RECIPE).fit(random.Random(0).sample(train, size))
        print(f"From {size} trees:")
        report(TREES.editor.targets(LabelConfig.parse(config)), test, model.predict([one.document for one in test]))


if __name__ == "__main__":
    main()
