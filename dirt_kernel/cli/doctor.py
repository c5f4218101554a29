"""`dirt doctor`: what works on this machine, and how to fix what does not."""

import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import typer

from dirt_kernel.cli.invocation import Invocation
from dirt_kernel.cli.terminal import one_line
from dirt_kernel.errors import DirtError

if TYPE_CHECKING:
    from dirt_kernel.servers.results import ServerStatus
    from dirt_kernel.workbench import Workbench

_OLDEST_NODE = 18
_NODE_TIMEOUT_SECONDS = 20
_GET_NODE = f"Install Node.js {_OLDEST_NODE} or newer. Only `exec_code` and Node servers need it."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    found: str
    fix: str | None = None

    def __str__(self) -> str:
        line = f"{'ok  ' if self.ok else 'FAIL'}  {one_line(self.name)}: {one_line(self.found)}"
        return f"{line}\n      Fix: {one_line(self.fix)}" if self.fix else line


def doctor(ctx: typer.Context) -> None:
    """Check Ollama, models, Node.js, the settings and each server."""
    invocation: Invocation = ctx.obj
    checks = [_check_node()]
    try:
        bench = invocation.bench
    except DirtError as error:
        checks.append(Check("config", False, str(error), "Correct the file, or the path after --config."))
    else:
        checks += [*_check_models(bench), *_check_config(bench), *map(_check_server, bench.start())]
    healthy = all(check.ok for check in checks)
    invocation.report(
        {"ok": healthy, "checks": [asdict(check) for check in checks]}, "\n".join(map(str, checks))
    )
    if not healthy:
        raise typer.Exit(1)


def _check_node() -> Check:
    node = shutil.which("node")
    if node is None:
        return Check("Node.js", False, "not on PATH", _GET_NODE)
    try:
        version = subprocess.check_output([node, "--version"], text=True, timeout=_NODE_TIMEOUT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        return Check("Node.js", False, str(error), _GET_NODE)
    major = re.match(r"v(\d+)", version)
    recent = major is not None and int(major[1]) >= _OLDEST_NODE
    return Check("Node.js", recent, version.strip(), None if recent else _GET_NODE)


def _check_models(bench: "Workbench") -> Iterator[Check]:
    from dirt_kernel.chat.backends import endpoints

    backend = "DIRT_BASE_URL" if bench.settings.base_url else "Ollama"
    try:
        installed = bench.models()
    except DirtError as error:
        yield Check(backend, False, "not usable", str(error))
        return
    counts = Counter(model.endpoint for model in installed)
    for endpoint, count in (counts or {"": 0}).items():
        yield Check(f"endpoint {endpoint}" if endpoint else backend, True, f"answers; chat models: {count}")
    for endpoint in sorted(endpoints.named(bench.settings).keys() - counts.keys()):
        yield Check(f"endpoint {endpoint}", False, "lists no models", " ".join(installed.notes) or None)
    try:
        model = bench.model()
    except DirtError as error:
        yield Check("model", False, "none to answer with", str(error))
        return
    calling = (
        "supports tools" if model.tools else "has no tool support, so it is asked to write calls as text"
    )
    yield Check("model", True, f"{model.name} {calling}")


def _check_config(bench: "Workbench") -> Iterator[Check]:
    for problem in bench.problems:
        yield Check("config", False, problem, "Correct or remove that setting.")
    if not bench.problems:
        yield Check("config", True, f"project {bench.project}")


def _check_server(status: "ServerStatus") -> Check:
    name = f"server {status.name}"
    if status.state in ("running", "disabled"):
        return Check(name, True, "disabled" if status.state == "disabled" else f"{status.tool_count} tools")
    fixes = {
        "untrusted": "Run `dirt trust`.",
        "unauthorized": f"Run `dirt login {status.name}`.",
        "missing": 'Install its command, correct `command`, or set `"disabled": true`.',
    }
    fix = fixes.get(status.state, f"Check `dirt config {status.name}`, and try `{status.summary}` by hand.")
    return Check(name, False, status.error or status.state, fix)
