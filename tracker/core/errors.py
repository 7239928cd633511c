"""The errors that are the user's to mend. Each message names the cause and the remedy."""


class GazedError(Exception):
    """Shown by the command line without a traceback."""


class InputError(GazedError, ValueError):
    """A source, file or request that cannot be used."""


class DaemonUnreachableError(GazedError, TimeoutError):
    """No daemon answered, or it fell silent."""


def explained(error: Exception) -> str:
    """An error's message, with the system's own put in the same form as ours."""
    if isinstance(error, OSError) and error.filename:
        return f"cannot use {error.filename}: {error.strerror}; check the path"
    return str(error)
