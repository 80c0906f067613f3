"""The exceptions that pmer raises on purpose."""


class PmerError(Exception):
    """A problem that the user can mend. The message names its cause."""
