"""The options of the trees kind, which hold whatever the learner is."""

from dataclasses import dataclass, replace

from tutee.kinds.trees.value import Tree


@dataclass(frozen=True)
class TreesOptions:
    tags: bool = True  # Whether parts of speech are learned, and shown in the editor.
    function_tags: bool = True  # Likewise for function tags, such as the SBJ of NP-SBJ.

    def applied(self, tree: Tree) -> Tree:
        """The tree without whatever is switched off."""
        if not self.function_tags:
            tree = replace(tree.without_tags(), tags=tree.tags)
        return tree if self.tags else replace(tree, tags=None)
