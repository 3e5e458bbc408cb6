"""What the parsers that learn by counting share: `collins`, `ltag` and `pcfg`.

learner.py      which trees to add or take away, long sentences, and the model that users see
nodes.py        a tree as linked nodes; heads.py, complements.py and word_classes.py mark it up
tables.py       weighted counts with Witten-Bell back-off; tagger.py is built on them
lexicalised.py  the grammar behind `collins` and `ltag`: pruning.py, then chart.py, then forest.py
"""
