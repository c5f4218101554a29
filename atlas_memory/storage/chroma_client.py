"""Chroma's client, with settings from Atlas alone.

Chroma reads its settings from the environment and from `.env` in the working directory, once when it is
imported and again for each client. Some of them name a module to import, and others have names as common as
`MIGRATIONS`. So a project's `.env` could run the project's code, or break the import.
"""

import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlas_memory.shared.addresses import connectable
from atlas_memory.storage.proxy import without_proxy

if TYPE_CHECKING:
    from chromadb.api import ClientAPI

# How to log in to a server. These are taken from the environment, and never from a file.
SERVER_ACCESS = (
    "chroma_client_auth_provider",
    "chroma_client_auth_credentials",
    "chroma_auth_token_transport_header",
    "chroma_server_ssl_verify",
)

_importing = threading.Lock()


def import_chroma() -> None:
    """Import Chroma, with plain defaults in the settings that it makes on the way."""
    with _importing:
        if "chromadb" in sys.modules:
            return
        from pydantic import BaseModel
        from pydantic_settings import BaseSettings

        reading, importer = BaseSettings.__init__, threading.current_thread()

        def initialize(settings: BaseSettings, /, *arguments: Any, **values: Any) -> None:
            ours = threading.current_thread() is importer
            (BaseModel.__init__ if ours else reading)(settings, *arguments, **values)

        BaseSettings.__init__ = initialize  # type: ignore[method-assign,assignment]
        try:
            import chromadb  # noqa: F401
        finally:
            BaseSettings.__init__ = reading  # type: ignore[method-assign]


def connect(folder: Path, url: str | None) -> "ClientAPI":
    """A client for the server at `url`, or else for the folder. Call `import_chroma` first."""
    import chromadb
    from chromadb.api.shared_system_client import SharedSystemClient
    from chromadb.config import Settings

    settings = Settings.model_construct(anonymized_telemetry=False)  # this reads nothing
    if url:
        access = {name: value for name in SERVER_ACCESS if (value := os.environ.get(name.upper()))}
        address = connectable(url if "://" in url else f"http://{url}")
        with without_proxy(address):
            return chromadb.HttpClient(address, settings=settings.model_copy(update=access))
    try:
        return chromadb.PersistentClient(folder, settings)
    except BaseException:
        # Chroma keeps a system that failed to start, and would hand it out again.
        SharedSystemClient._identifier_to_system.pop(str(folder), None)
        raise
