"""The state files through which the CLI finds this user's `dirt serve` for a project."""

import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import platformdirs
import psutil

from dirt_kernel.errors import ConfigError
from dirt_kernel.files import write_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Service:
    """One run of `dirt serve`. `key` stands in for `DIRT_TOKEN`, which is never written to disk."""

    project: str
    config_path: str | None
    host: str
    port: int
    pid: int
    key: str = field(repr=False)

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def is_listening(self) -> bool:
        """Whether its process still listens on its port. A killed service leaves its file behind."""
        try:
            process = psutil.Process(self.pid)
            sockets = (process.net_connections if psutil.version_info >= (6,) else process.connections)("tcp")
        except psutil.Error:
            return False
        return any(s.status == psutil.CONN_LISTEN and s.laddr.port == self.port for s in sockets if s.laddr)


@contextmanager
def registered(service: Service) -> Iterator[None]:
    """Make the service findable for as long as the block runs."""
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Named by port, so that the next service there replaces the file of one that was killed.
    path = folder / f"{_digest(service.host)}-{service.port}.json"
    path.touch(mode=0o600)  # the mode that it keeps
    write_text(path, json.dumps({"version": FORMAT_VERSION, **asdict(service)}))
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses while it is being read, and a stale file does no harm
            path.unlink()


def find_services(project: Path) -> list[Service]:
    """The services that run for this project, lowest port first."""
    services = filter(None, map(_read, _folder().glob("*.json")))
    ours = (service for service in services if Path(service.project) == project)
    return sorted(filter(Service.is_listening, ours), key=lambda service: service.port)


def _read(path: Path) -> Service | None:
    try:
        fields = dict(json.loads(path.read_bytes()))
        if fields.pop("version") > FORMAT_VERSION:
            raise ConfigError(f"{path} was written by a newer Dirt. Upgrade Dirt, or delete the file.")
        return Service(**fields)
    except (OSError, ValueError, TypeError, KeyError):
        return None  # removed meanwhile, or damaged: either way it leads to no service


def _folder() -> Path:
    return platformdirs.user_state_path("dirt") / "services"


def _digest(host: str) -> str:
    """A short hash of the machine and address, since machines may share a home folder."""
    return hashlib.sha256(f"{platform.node()} {host}".encode()).hexdigest()[:12]
