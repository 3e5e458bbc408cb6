"""Format 2: jobs, their runs, and the processes that run them."""


def upgrade() -> None:
    pass
