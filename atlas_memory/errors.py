"""Every failure that Atlas expects. Each message is one line that says what to do next."""


class AtlasError(Exception):
    """The root of Atlas's errors."""


class SettingsError(AtlasError):
    """A setting or argument has a value that cannot be used."""


class EntityLookupError(AtlasError, LookupError):
    """A name matches no entity, or more than one."""


class StorageError(AtlasError):
    """A database or folder cannot be read or written."""


class EmbeddingError(AtlasError):
    """An embedding provider or the vector index failed."""
