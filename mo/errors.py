"""The errors that mo reports to its user. Anything else that is raised is a bug in mo."""


class Error(Exception):
    """Base of every error that mo raises on purpose."""


class ModelError(Error):
    """The model or one of its files is broken, or cannot be expressed as asked."""


class UsageError(Error):
    """An option is malformed, conflicts with another, or does not suit the model."""


class VerificationError(Error):
    """The result does not compute what the source does."""
