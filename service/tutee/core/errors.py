"""Errors whose message is meant for the user: it names the cause and the fix."""


class TuteeError(Exception):
    """A mistake or a fault that the user can mend. The command prints it as one line."""


class BadModel(TuteeError):
    """A model that no second try will load: it is damaged, or was made with other word vectors."""


class BadPlugin(TuteeError):
    """A plug-in is not installed, or cannot be imported."""


class Unusable(TuteeError):
    """One text or label cannot be used. It is reported, and work goes on without it."""


class Unlabelled(Unusable):
    """A row has no label, as opposed to one that cannot be read."""
