"""Reading server settings from files and environment variables, and validating them."""

from dirt_kernel.config.server import Approval, Config, ServerConfig
from dirt_kernel.config.sources import (
    ATLAS_SERVER,
    atlas_server,
    find_project,
    load_config,
    read_environment,
    read_file,
    server_from_words,
    without_project_code,
)
from dirt_kernel.config.trust_store import trust

__all__ = [
    "ATLAS_SERVER",
    "Approval",
    "Config",
    "ServerConfig",
    "atlas_server",
    "find_project",
    "load_config",
    "read_environment",
    "read_file",
    "server_from_words",
    "trust",
    "without_project_code",
]
