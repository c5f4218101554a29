"""Endpoints, the addresses of model servers: the default one, and those that the user has named.

They come from the user's own settings, and never from a file in a project. A key is read from the variable
that its endpoint names, so no setting holds one.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs

from dirt_kernel.chat.backends import services
from dirt_kernel.chat.backends.services import SERVICES, Service
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.config.document import Document
from dirt_kernel.errors import ConfigError, ModelError, UnknownNameError

_FIELDS: dict[str, type] = {"url": str, "service": str, "key_env": str, "models": list, "context_size": int}
_ADDRESS_FORM = "must start with http:// or https://, as in http://host:8000/v1"


@dataclass(frozen=True)
class Endpoint:
    """One model server's address, with its kind of service and its key."""

    name: str  # empty for the default one
    url: str = field(repr=False)  # which may hold a password
    service: Service
    key_variable: str = ""
    key: str = field(default="", repr=False)
    models: tuple[str, ...] = ()  # to list in place of the server's own
    context_size: int | None = None

    def setting(self, variable: str) -> str:
        """The name of the setting that holds this address. For the default endpoint it is `variable`."""
        return f"the url of the endpoint {self.name}" if self.name else variable


def default(settings: ChatSettings) -> Endpoint:
    """The endpoint of models with no `@NAME`: `base_url` if it is set, else Ollama."""
    if not settings.base_url:
        host = os.environ.get("OLLAMA_HOST", "").strip()
        return Endpoint("", host, SERVICES["ollama"], "OLLAMA_API_KEY", _key("OLLAMA_API_KEY"))
    if not (host := _host(settings.base_url)):
        raise ModelError(f"The chat address {_ADDRESS_FORM}.")
    key = _key("DIRT_API_KEY") or _key(_usual_key_variable(settings.base_url))
    return Endpoint("", settings.base_url, services.at_host(host), "DIRT_API_KEY", key)


def named(settings: ChatSettings) -> dict[str, Endpoint]:
    """The endpoints in the user's file and in the settings, which win. Raises ConfigError."""
    path = file_path()
    saved = Document(path).value if path.exists() else {}
    if not isinstance(saved, dict):
        raise ConfigError(f'{path} must hold endpoints by name, as in {{"lab": "http://host:8000/v1"}}.')
    endpoints = {}
    for source, entries in (path, saved), ("ChatSettings.endpoints", settings.endpoints):
        for name, entry in entries.items():
            try:
                endpoints[name] = _endpoint(name, {"url": entry} if isinstance(entry, str) else entry)
            except (ValueError, UnknownNameError) as error:
                raise ConfigError(f"{source}, endpoint {name!r}: {error}") from None
    return endpoints


def file_path() -> Path:
    return platformdirs.user_config_path("dirt") / "endpoints.json"


def _endpoint(name: str, entry: Any) -> Endpoint:
    """A checked entry. No error repeats a value, which could be a key in the wrong place."""
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name):
        raise ValueError("a name has only letters, digits, dots, dashes and underscores.")
    if not isinstance(entry, dict):
        raise ValueError("give an address, or an object with a url.")
    for setting, value in entry.items():
        if setting not in _FIELDS:
            raise UnknownNameError.among("setting", str(setting), _FIELDS)
        if type(value) is not _FIELDS[setting]:
            raise ValueError(f"{setting} must be of the type {_FIELDS[setting].__name__}.")
    url, models, size = entry.get("url", "").strip(), entry.get("models", []), entry.get("context_size")
    if not (host := _host(url)):
        raise ValueError(f"the url {_ADDRESS_FORM}.")
    if "service" in entry and entry["service"] not in SERVICES:
        raise UnknownNameError.among("service", entry["service"], SERVICES)
    variable = entry.get("key_env", _usual_key_variable(url))
    if variable and variable not in os.environ and not re.fullmatch(r"[A-Z_][A-Z\d_]*", variable):
        raise ValueError("key_env is the name of an environment variable, and not the key itself.")
    if not all(isinstance(model, str) for model in models):
        raise ValueError("models is a list of names.")
    if size is not None and size < ChatSettings.context_size.min:
        raise ValueError(f"context_size is at least {ChatSettings.context_size.min} tokens.")
    service = SERVICES[entry["service"]] if "service" in entry else services.at_host(host)
    return Endpoint(name, url, service, variable, _key(variable), tuple(models), size)


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        return (parts.hostname or "") if parts.scheme in ("http", "https") and parts.port != 0 else ""
    except ValueError:  # as for a port that is no number
        return ""


def _usual_key_variable(url: str) -> str:
    """The variable with the key of the service at this URL, if it is a known one and uses https."""
    return services.at_host(_host(url)).key_variable if url.startswith("https://") else ""


def _key(variable: str) -> str:
    return os.environ.get(variable, "").strip()
