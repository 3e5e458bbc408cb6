"""What the parsers with a grammar and no encoder share: `collins`, `ltag` and `pcfg`.

treebank.py   the training trees and their weights
nodes.py      a tree as linked nodes; heads.py, complements.py and word_classes.py mark it up
parse.py      a sentence's brackets, which sentences.py turns into a prediction
numbers.py    hashes and numberings
"""
