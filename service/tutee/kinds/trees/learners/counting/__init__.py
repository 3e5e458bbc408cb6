"""What the parsers that learn by counting share: `collins` and `pcfg`.

learner.py  which trees to add or take away; model.py is what it makes
tables.py   weighted counts with Witten-Bell back-off; tagger.py is built on them
"""
