"""The errors that a user can fix. Commands print them as one line."""


class InputError(ValueError):
    """A file, folder or value cannot be used. The message names it and the cause."""


class UsageError(InputError):
    """The options of a command contradict each other."""
