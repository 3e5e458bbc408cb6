"""A teacher's answers as evidence: how far to trust each of its labels, and what it means in the project's.

The learners never see the teacher. A small logistic model is stacked on them (Wolpert 1992): it takes the learner's
own probabilities and the teacher's answer, and is fitted on labels that the learner was trained without. So a text
that the teacher has not answered gets just what it would get with no teacher, and a useless teacher gets no weight.
"""
