"""Format 2: the ranking of the pool, and the annotators' queue."""


def upgrade() -> None:
    pass
