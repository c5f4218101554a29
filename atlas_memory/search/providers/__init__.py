"""Embedding providers. Each loads nothing and contacts nobody until it is asked to embed."""

from atlas_memory.config import Settings
from atlas_memory.search.providers.base import Provider
from atlas_memory.search.providers.local import LocalProvider
from atlas_memory.search.providers.remote import OllamaProvider, OpenAIProvider


def choose_provider(settings: Settings) -> Provider | None:
    match settings.embedding_provider:
        case "local":
            return LocalProvider(settings.embedding_model, settings.project_root)
        case "openai":
            return OpenAIProvider(settings.embedding_model, settings.openai_base_url, settings.openai_api_key)
        case "ollama":
            return OllamaProvider(settings.embedding_model, settings.ollama_host)
        case "none":
            return None
