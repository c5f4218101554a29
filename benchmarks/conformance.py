"""The protocol's own conformance suite for clients: `python -m benchmarks.conformance [SCENARIO...]`.

It needs npm and Node.js 22. For each scenario the suite starts servers on this machine, and runs this
module with `--client URL`. That drives a Workbench, and plays a browser that follows loopback links only.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from benchmarks.common import CACHE, report
from dirt_kernel import DirtError, Workbench, network
from dirt_kernel.workbench.user_dialog import UserDialog

VERSION = "0.1.16"
TIMEOUT_MS = 120_000
MOST_LOGINS = 3
CLIENT_METADATA_URL = "https://conformance-test.local/client-metadata.json"  # an id, which nobody fetches


def run_client(url: str) -> None:
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    oauth = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth["private_key"] = oauth.pop("private_key_pem", None)
    if "client-credentials" in scenario:
        oauth["grant_type"] = "client_credentials"
    if scenario.endswith("cimd"):
        oauth["client_metadata_url"] = CLIENT_METADATA_URL
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, XDG_DATA_HOME=folder, WIN_PD_OVERRIDE_LOCAL_APPDATA=folder)
        path = Path(folder, "servers.json")
        path.write_text(json.dumps({"it": {"url": on_loopback(url), "oauth": oauth}}))
        with Workbench(path, project=folder) as bench:
            for logins_left in reversed(range(MOST_LOGINS + 1)):
                try:
                    call_every_tool(bench)
                    return
                except DirtError as error:
                    if not logins_left or "dirt login" not in str(error):
                        raise
                page = httpx2.get(on_loopback(str(bench.login("it"))), trust_env=False)
                httpx2.get(on_loopback(page.headers["location"]), trust_env=False)
                bench.finish_login("it")


def call_every_tool(bench: Workbench) -> None:
    # This user agrees to answer each question, and then presses Enter at every field.
    user = UserDialog(lambda prompt: "y" if "[y/N]" in prompt else "")
    for tool in bench.list_tools("it"):
        arguments = dict.fromkeys(tool.input_schema.get("required", ()), 1)
        bench.call("it", tool.name, arguments, on_elicit=user.elicit)


def on_loopback(url: str) -> str:
    if not network.is_local(url):
        sys.exit(f"{url} is not on this machine.")
    return url


def run_suite(scenarios: list[str]) -> None:
    folder = CACHE / f"conformance-{VERSION}"
    suite = ["node", str(folder / "node_modules/@modelcontextprotocol/conformance/dist/index.js")]
    if not Path(suite[1]).exists():
        install = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"]
        subprocess.run([*install, folder, f"@modelcontextprotocol/conformance@{VERSION}"], check=True)
    listing = subprocess.run([*suite, "list", "--client"], capture_output=True, text=True)
    if listing.returncode:
        sys.exit("The suite did not start. It needs Node.js 22 or newer.")
    scenarios = scenarios or re.findall(r"^\s+- (\S+)", listing.stdout, re.MULTILINE)
    client = shlex.join([sys.executable, "-m", "benchmarks.conformance", "--client"])
    passed = 0
    for scenario in scenarios:  # in turn, since one of them times a reconnection
        options = ["--command", client, "--scenario", scenario, "--timeout", str(TIMEOUT_MS)]
        run = subprocess.run([*suite, "client", *options], capture_output=True, text=True)
        passed += run.returncode == 0
        if run.returncode:
            report(f"Conformance: {scenario}", "failed")
            print(run.stderr[-1500:], file=sys.stderr)
    report(f"Conformance suite {VERSION}, client scenarios passed", f"{passed} of {len(scenarios)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--client"]:
        run_client(sys.argv[2])
    else:
        run_suite(sys.argv[1:])
