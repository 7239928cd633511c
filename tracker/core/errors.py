"""The errors that are the user's to mend. Each message names the cause and the remedy."""


class GazedError(Exception):
    """Shown by the command line without a traceback."""


class InputError(GazedError, ValueError):
    """A source, file or request that cannot be used."""


class DaemonUnreachableError(GazedError, TimeoutError):
    """No daemon answered, or it fell silent."""
