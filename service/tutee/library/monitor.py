"""Where the library reports on its work."""

import logging
from contextlib import AbstractContextManager, nullcontext

from tutee.core.learner import Progress

log = logging.getLogger("tutee")


class Monitor:
    """Reports to the logger `tutee`, and shows no progress. The command has a subclass that draws on the terminal."""

    def warn(self, message: str) -> None:
        """Say that some of the input was left out, or needs a look."""
        log.warning("%s", message)

    def inform(self, message: str) -> None:
        """Say what is being done."""
        log.info("%s", message)

    def progress(self, description: str) -> AbstractContextManager[Progress]:
        """Follow one stage of the work."""
        return nullcontext(lambda done, total: None)


LOGGING = Monitor()
