"""Choosing a model's backend. `MODEL@NAME` is at the endpoint NAME, and any other at the default one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from urllib.parse import urlsplit

from dirt_kernel.chat.backends import Backend, ModelInfo, endpoints
from dirt_kernel.chat.backends.endpoints import Endpoint
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.errors import ConfigError, ModelError
from dirt_kernel.network import is_local
from dirt_kernel.servers.results import ProgressUpdate


class Router:
    """The backends in use, one an endpoint. `tell` gets their notices, as that Ollama was started."""

    def __init__(self, settings: ChatSettings, tell: Callable[[str], None]) -> None:
        self._settings, self._tell = settings, tell
        self._backends: dict[Endpoint, Backend] = {}
        self.unlisted: list[str] = []  # why an endpoint's models were missing from the last list

    async def model(self, name: str | None) -> tuple[Backend, ModelInfo]:
        endpoint, own_name = self.locate(name)
        backend = await self._backend(endpoint)
        only_one = endpoint.models[0] if len(endpoint.models) == 1 else None
        return backend, _named_for(endpoint, await backend.model(own_name or only_one))

    async def models(self) -> list[ModelInfo]:
        """The models of every endpoint that answers. Raises ModelError if none does."""
        places = [endpoints.default(self._settings), *endpoints.named(self._settings).values()]
        outcomes = await asyncio.gather(*map(self._listed, places))
        errors = [outcome for outcome in outcomes if isinstance(outcome, ModelError)]
        if len(errors) == len(places):
            raise errors[0] if len(errors) == 1 else ModelError(" ".join(map(str, errors)))
        self.unlisted = list(map(str, errors))
        return [model for outcome in outcomes if isinstance(outcome, list) for model in outcome]

    async def pull(self, name: str, on_progress: Callable[[ProgressUpdate], Awaitable[None]]) -> None:
        endpoint, own_name = self.locate(name)
        await (await self._backend(endpoint)).pull(own_name, on_progress)

    def locate(self, name: str | None) -> tuple[Endpoint, str]:
        """A model's endpoint, and its name there. Some models have an @ in their own names."""
        own_name, at, place = (name or "").rpartition("@")
        if at and (endpoint := endpoints.named(self._settings).get(place)):
            return endpoint, own_name
        return endpoints.default(self._settings), name or ""

    def remote_host(self, name: str) -> str | None:
        """Where a model runs, unless on this machine. Ollama passes its cloud models on."""
        endpoint, own_name = self.locate(name)
        if endpoint.url and not is_local(endpoint.url):
            return urlsplit(endpoint.url if "://" in endpoint.url else f"//{endpoint.url}").hostname
        return "ollama.com" if own_name.endswith(("-cloud", ":cloud")) else None

    def secrets(self) -> set[str]:
        """The keys in use, and those of the named endpoints."""
        known = list(self._backends)
        with suppress(ConfigError):  # which whoever uses them is told of
            known += endpoints.named(self._settings).values()
        return {endpoint.key for endpoint in known if endpoint.key}

    async def aclose(self) -> None:
        while self._backends:
            await self._backends.popitem()[1].aclose()

    async def _listed(self, endpoint: Endpoint) -> list[ModelInfo] | ModelError:
        try:
            models = list(map(ModelInfo, endpoint.models)) or await (await self._backend(endpoint)).models()
        except ModelError as error:
            return ModelError(f"No models from {endpoint.name}: {error}") if endpoint.name else error
        return [_named_for(endpoint, model) for model in models]

    async def _backend(self, endpoint: Endpoint) -> Backend:
        if endpoint not in self._backends:
            if not (
                endpoint.key.isascii() and endpoint.key.isprintable()
            ):  # a client's error would repeat it
                raise ModelError(f"The key in {endpoint.key_variable} has a character that no key has.")
            module = import_module(f"{__package__}.{endpoint.service.backend}")
            self._backends[endpoint] = module.connect(endpoint)
        if notice := await self._backends[endpoint].prepare():
            self._tell(notice)
        return self._backends[endpoint]


def _named_for(endpoint: Endpoint, model: ModelInfo) -> ModelInfo:
    if not endpoint.name:
        return model
    size = endpoint.context_size or model.context_size
    return replace(model, name=f"{model.name}@{endpoint.name}", endpoint=endpoint.name, context_size=size)
