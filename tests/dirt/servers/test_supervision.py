import gc
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import anyio
import psutil
import pytest

from dirt_kernel.config import load_config, trust
from dirt_kernel.errors import ServerError, UnknownNameError
from dirt_kernel.servers import log, stdio, supervisor
from dirt_kernel.servers.pool import ServerPool
from tests.support.odd_server import entry as odd
from tests.support.pools import is_alive, pool_of, states, until
from tests.support.toy_server import write_config

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("project")]


async def pid_of(pool, name="odd"):
    return (await pool.call(name, "facts")).data["pid"]


async def test_a_server_starts_on_first_use_and_keeps_its_state():
    async with pool_of(odd=odd()) as pool:
        assert states(pool) == {"odd": "stopped"}
        assert [(await pool.call("odd", "count")).data for _ in range(3)] == [1, 2, 3]
        assert states(pool) == {"odd": "running"}
        assert [(call.tool, call.is_error) for call in pool.recent_calls()] == [("count", False)] * 3


async def test_callers_that_arrive_together_share_one_process_and_get_their_own_answers():
    answers = {}

    async def call(number):
        answers[number] = (await pool.call("odd", "echo", {"n": number})).data["n"]

    async with pool_of(odd=odd()) as pool, anyio.create_task_group() as tasks:
        for number in range(50):
            tasks.start_soon(call, number)
    assert answers == {number: number for number in range(50)}
    assert pool.logs("odd").count("odd is starting") == 1


async def test_servers_that_cannot_start_each_say_why_and_hold_up_no_other():
    servers = {
        "good": odd(),
        "absent": {"command": "no-such-program"},
        "dies": odd("start=die"),
        "hangs": odd("start=hang", start_timeout=0.5),
        "lost": odd(cwd="nowhere"),
        "off": odd(disabled=True),
    }
    async with pool_of(**servers) as pool:
        assert states(pool)["absent"] == "missing"
        found = {status.name: status for status in await pool.start()}
        assert [s.state for s in found.values()] == [
            "running",
            "missing",
            "failed",
            "failed",
            "failed",
            "disabled",
        ]
        assert "'no-such-program' is not on its PATH" in found["absent"].error
        assert "exited with code 1" in found["dies"].error
        assert found["dies"].error.endswith("no licence file")
        assert "within 0.5 s" in found["hangs"].error
        assert "nowhere, is not a folder" in found["lost"].error
        assert not any("\n" in (status.error or "") for status in found.values())

        assert {tool.server for tool in await pool.tools()} == {"good"}
        assert pool.logs("dies").count("odd is starting") == 1
        with pytest.raises(ServerError, match="no licence file"):
            await pool.tools("dies")
        with pytest.raises(ServerError, match="disabled"):
            await pool.call("off", "count")


async def test_a_file_that_is_no_program_is_reported(project):
    (project / "broken").write_bytes(b"\0\1\2")
    (project / "broken").chmod(0o755)
    async with pool_of(broken={"command": "./broken"}) as pool:
        [status] = await pool.start()
    assert "could not be run" in status.error


async def test_misspelt_names_get_the_nearest():
    async with pool_of(odd=odd()) as pool:
        with pytest.raises(UnknownNameError, match="Did you mean 'odd'"):
            await pool.start(["od"])
        with pytest.raises(UnknownNameError, match="Did you mean 'count'"):
            await pool.call("odd", "cuont")


async def test_a_crash_fails_every_call_in_flight_and_repeats_none(project):
    errors = []

    async def call(tool, **arguments):
        with pytest.raises(ServerError) as raised:
            await pool.call("odd", tool, arguments)
        errors.append(str(raised.value))

    async with pool_of(odd=odd()) as pool:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(call, "silent")
            await until(lambda: "silent was called" in pool.logs("odd"))
            await call("crash", effect="effect.txt")
        assert len(errors) == 2
        assert all("exited with code 7" in error and error.endswith("out of cheese") for error in errors)
        assert states(pool) == {"odd": "failed"}
        assert (await pool.call("odd", "count")).data == 1
    assert (project / "effect.txt").read_text() == "x"


async def test_a_server_killed_while_idle_is_noticed_and_the_next_call_just_works():
    async with pool_of(odd=odd()) as pool:
        first = await pid_of(pool)
        os.kill(first, signal.SIGKILL)
        await until(lambda: states(pool) == {"odd": "failed"})
        assert "was killed by SIGKILL" in pool.statuses()[0].error
        assert await pid_of(pool) != first


async def test_a_crash_is_noticed_although_grandchildren_hold_the_pipes_and_they_end_too():
    async with pool_of(odd=odd()) as pool:
        children = (await pool.call("odd", "children")).data
        with pytest.raises(ServerError, match="code 7"):
            await pool.call("odd", "crash")
        assert not any(map(is_alive, children))


async def test_a_server_that_closes_its_output_is_ended():
    async with pool_of(odd=odd()) as pool:
        pid = await pid_of(pool)
        with pytest.raises(ServerError, match="closed its stdin or stdout"):
            await pool.call("odd", "close_stdout")
        assert not is_alive(pid)


async def test_restarts_back_off_until_a_call_succeeds(monkeypatch):
    monkeypatch.setattr(supervisor, "BACK_OFF_SECONDS", (0, 0, 0.2, 0.4))
    async with pool_of(odd=odd()) as pool:
        began = anyio.current_time()
        for _ in range(4):
            with pytest.raises(ServerError):
                await pool.call("odd", "crash")
        assert anyio.current_time() - began >= 0.6
        await pool.call("odd", "count")
        with pytest.raises(ServerError):
            await pool.call("odd", "crash")
        await pool.call("odd", "count")
        pauses = [line.split()[-2] for line in pool.logs("odd").splitlines() if "back-off" in line]
        assert pauses == ["0", "0.2", "0.4", "0.4", "0"]


async def test_a_call_that_times_out_is_cancelled_and_the_server_lives_on():
    async with pool_of(odd=odd(timeout=0.5)) as pool:
        with pytest.raises(ServerError, match=r"'silent' within 0\.5 s"):
            await pool.call("odd", "silent")
        await until(lambda: "got notifications/cancelled" in pool.logs("odd"))
        assert states(pool) == {"odd": "running"}


async def test_a_stop_ends_a_busy_stubborn_server_its_children_and_its_calls():
    async def call():
        with pytest.raises(ServerError, match="was stopped"):
            await pool.call("odd", "busy")

    async with pool_of(odd=odd("stubborn=1"), other=odd()) as pool, anyio.create_task_group() as tasks:
        pids = [await pid_of(pool), *(await pool.call("odd", "children")).data]
        other = await pid_of(pool, "other")
        tasks.start_soon(call)
        await until(lambda: "busy was called" in pool.logs("odd"))
        [status] = await pool.stop(["odd"])
        assert (status.state, status.error) == ("stopped", None)
        assert not any(map(is_alive, pids))
        assert is_alive(other)


async def test_a_server_can_be_stopped_while_it_starts():
    async with pool_of(odd=odd("start=hang")) as pool, anyio.create_task_group() as tasks:
        tasks.start_soon(pool.start)
        await until(lambda: "starting as" in pool.logs("odd"))
        assert states(pool) == {"odd": "starting"}
        await pool.stop()
        assert states(pool) == {"odd": "stopped"}
        assert not is_alive(int(pool.logs("odd").split()[-1]))


PARENT = """
import json, os, sys, time, anyio
from dirt_kernel.config import load_config
from dirt_kernel.servers.pool import ServerPool

async def main():
    async with ServerPool(load_config("mcp_config.json")) as pool:
        pids = [(await pool.call("odd", "facts")).data["pid"], *(await pool.call("odd", "children")).data]
        if (worker := os.fork()) == 0:  # like multiprocessing's, it holds every pipe open
            sys.stdin.read()
            os._exit(0)
        import psutil
        pids += [child.pid for child in psutil.Process().children() if child.pid != worker]
        print(json.dumps(pids), flush=True)
        await pool.call("odd", "busy")

anyio.run(main)
"""


async def test_nothing_survives_a_killed_parent(project):
    write_config(project, odd=odd("stubborn=1"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as parent:
        pids = json.loads(parent.stdout.readline())
        assert len(set(pids)) == 4  # the server, its two children and the watchdog
        assert all(map(is_alive, pids))
        parent.kill()
        await until(lambda: not any(map(is_alive, pids)))


async def test_crashes_and_stops_leak_no_descriptor_and_no_process():
    me = psutil.Process()
    gc.collect()
    descriptors, children = me.num_fds(), set(me.children())
    async with pool_of(odd=odd(), dies=odd("start=die")) as pool:
        for _ in range(5):
            await pool.start()
            with pytest.raises(ServerError):
                await pool.call("odd", "crash")
            await pool.start(["odd"])
            await pool.stop()
        await pool.start(["odd"])
    assert me.num_fds() <= descriptors
    assert set(me.children()) <= children


async def test_an_error_in_the_pools_body_passes_through_ungrouped():
    async def fail():
        async with pool_of(odd=odd()) as pool:
            await pool.start()
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        await fail()


@pytest.mark.parametrize(
    "noise", ["Ready!\n", "Loading...", '{"id": 1} {half', "\xff\xfe", '{"jsonrpc": 5}\n']
)
async def test_stray_stdout_goes_to_the_log_and_swallows_no_answer(noise):
    async with pool_of(odd=odd()) as pool:
        assert (await pool.call("odd", "stray", {"text": noise})).text == "after the noise"
        assert f"[stdout] {noise.encode('latin-1').decode(errors='replace').strip()}" in pool.logs("odd")


async def test_a_flood_of_stderr_is_bounded_and_keeps_its_end():
    async with pool_of(odd=odd()) as pool:
        await pool.call("odd", "stderr", {"text": "noise " * 20 + "\n", "times": 40_000})
        await pool.call("odd", "stderr", {"text": "\x1b[31mthe end\x1b[0m\n"})
        await until(lambda: pool.logs("odd").endswith("\nthe end\n"))
        assert len(pool.logs("odd")) < log.MAX_LOG_BYTES + 100


async def test_a_huge_result_arrives_whole_and_one_past_the_limit_fails_only_its_call(monkeypatch):
    monkeypatch.setattr(stdio, "MAX_MESSAGE_BYTES", 8 << 20)
    async with pool_of(odd=odd()) as pool:
        await pool.call("odd", "count")
        assert len((await pool.call("odd", "big", {"size": 5_000_000})).text) == 5_000_000
        refused = await pool.call("odd", "big", {"size": 9 << 20})
        assert refused.is_error
        assert "larger than 8 MB" in refused.text
        assert (await pool.call("odd", "count")).data == 2


async def test_secrets_stay_out_of_logs_and_errors():
    secret = "hunter2-hunter2"
    async with pool_of(odd=odd(env={"API_KEY": secret})) as pool:
        shown = [(await pool.call("odd", "error", {"message": f"bad key {secret}"})).text]
        await pool.call("odd", "stderr", {"text": secret[:5]})
        await pool.call("odd", "stderr", {"text": secret[5:] + "\n"})
        with pytest.raises(ServerError) as raised:
            await pool.call("odd", "crash", {"words": f"rejected {secret}"})
        shown += [str(raised.value), pool.logs("odd"), pool.statuses()[0].error]
    assert all("***" in text and "hunter2" not in text for text in shown)


async def test_a_server_gets_the_promised_environment_and_no_more(project, monkeypatch):
    passed = {"https_proxy": "http://proxy:1", "LC_ALL": "C.UTF-8", "OLLAMA_HOST": "box", "TMPDIR": "/tmp"}
    for name, value in (passed | {"AWS_SECRET_ACCESS_KEY": "private"}).items():
        monkeypatch.setenv(name, value)
    (project / "sub").mkdir()
    plain = odd(command="python", env={"MINE": 1}, node_modules_path="modules")
    async with pool_of(plain=plain, all=odd(inherit_env=True, cwd="sub")) as pool:
        plain, everything = [(await pool.call(name, "facts")).data for name in ("plain", "all")]
    assert plain["env"].items() >= (passed | {"MINE": "1", "HOME": os.environ["HOME"]}).items()
    assert "AWS_SECRET_ACCESS_KEY" not in plain["env"]
    assert plain["env"]["PATH"].split(":")[:2] == [
        f"{project}/modules/.bin",
        str(Path(sys.executable).parent),
    ]
    assert everything["env"]["AWS_SECRET_ACCESS_KEY"] == "private"
    assert (plain["cwd"], everything["cwd"]) == (str(project), str(project / "sub"))


async def test_only_a_server_whose_settings_changed_is_stopped():
    async with pool_of(same=odd(), changed=odd()) as pool:
        pids = [await pid_of(pool, name) for name in ("same", "changed")]
        same, changed = pool.configs.values()
        await pool.configure(
            [replace(same, source="x"), replace(changed, env={"A": "b"}), replace(same, name="new")]
        )
        assert states(pool) == {"same": "running", "changed": "stopped", "new": "stopped"}
        assert [*map(is_alive, pids)] == [True, False]
        await pool.configure([], remove=["same", "unknown"])
        assert list(pool.configs) == ["changed", "new"]
        assert not is_alive(pids[0])


async def test_listeners_hear_of_states_logs_and_calls_and_a_broken_one_harms_nothing():
    seen = []
    async with pool_of(odd=odd()) as pool:
        pool.subscribe(lambda: 1 / 0)
        unsubscribe = pool.subscribe(
            lambda: seen.append((states(pool)["odd"], pool.logs("odd"), pool.recent_calls()))
        )
        await pool.call("odd", "stderr", {"text": "news"})
        await until(lambda: "news" in seen[-1][1] and seen[-1][2])
        unsubscribe()
        await pool.stop()
    assert list(dict.fromkeys(state for state, _, _ in seen)) == ["starting", "running"]


async def test_an_untrusted_file_runs_nothing_until_it_is_trusted(project):
    write_config(project, **{"atlas-memory": odd(env={"MODE": "x"})})
    async with ServerPool(load_config()) as pool:
        assert states(pool) == {"atlas-memory": "stopped", "atlas-memory@project": "untrusted"}
        await pool.start(["atlas-memory@project"])
        with pytest.raises(
            ServerError, match=r"odd_server\.py with env=.*MODE.*`%mcp trust` or `dirt trust`"
        ):
            await pool.call("atlas-memory@project", "count")
        assert pool.logs("atlas-memory@project") == ""

        await pool.configure(trust(config for config in pool.configs.values() if not config.trusted))
        assert list(pool.configs) == ["atlas-memory"]
        assert (await pool.call("atlas-memory", "count")).data == 1


def test_making_a_pool_does_not_import_the_sdk():
    code = """
        import sys
        from dirt_kernel.config import load_config
        from dirt_kernel.servers.pool import ServerPool
        ServerPool(load_config()).statuses()
        print(sorted({"mcp", "psutil", "pydantic"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", dedent(code)], text=True) == "[]\n"
