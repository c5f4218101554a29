"""Every failure that Atlas expects. Each message is one line that says what to do next."""

INTERRUPTED = 130  # the exit code of a command after Ctrl-C


class AtlasError(Exception):
    """The root of Atlas's errors."""

    exit_code = 1  # of a command that ends with it


class SettingsError(AtlasError):
    """A setting or argument has a value that cannot be used."""

    exit_code = 2


class EntityLookupError(AtlasError, LookupError):
    """A name matches no entity, or more than one."""


class StorageError(AtlasError):
    """A database or folder cannot be read or written."""


class EmbeddingError(AtlasError):
    """An embedding provider or the vector index failed."""
