import os
import runpy
import signal
import sys
import threading
import venv

import pytest

from atlas_memory.errors import SettingsError
from atlas_memory.languages.python.tracing.tracer import ObservedCall, Tracer, trace_command

PROGRAM = """
    import asyncio, threading

    def leaf(): pass

    def numbers():
        yield 1
        yield 2

    def resume(started): return list(started)

    async def waits():
        await asyncio.sleep(0)
        leaf()

    async def awaits(): await waits()

    def apply(function): function()

    class Shape:
        made = leaf()
        def __init__(self): self.area
        @property
        def area(self): return [leaf() for _ in "a"]

    def main():
        def inner(): leaf()
        inner()
        apply(lambda: leaf())
        started = numbers()
        next(started)
        resume(started)
        asyncio.run(awaits())
        thread = threading.Thread(target=Shape)
        thread.start()
        thread.join()

    main()
"""
CALLS = {
    ObservedCall(f"app.py::{caller}" if caller else "app.py", f"app.py::{callee}", line)
    for caller, callee, line in [
        ("Shape", "leaf", 20),
        ("", "main", 37),
        ("main", "main.inner", 27),
        ("main.inner", "leaf", 26),
        ("main", "apply", 28),
        ("main", "leaf", 28),
        ("main", "numbers", 30),
        ("main", "resume", 31),
        ("awaits", "waits", 15),
        ("waits", "leaf", 13),
        ("Shape.__init__", "Shape.area", 21),
        ("Shape.area", "leaf", 23),
    ]
}
SMALL = "def f(): g()\ndef g(): pass\n"


def pairs(calls):
    return {(call.from_id, call.to_id) for call in calls}


def test_calls_are_given_to_the_definitions_that_make_them(write):
    root = write({"app.py": PROGRAM})
    with Tracer(root) as tracer:
        runpy.run_path("app.py")
    assert tracer.calls == CALLS


def test_a_command_is_traced_in_an_environment_without_atlas(write, tmp_path):
    root = write({"app.py": PROGRAM})
    venv.create(tmp_path / "bare", symlinks=True)
    assert trace_command(root, None, [str(tmp_path / "bare/bin/python"), "app.py"]) == (0, CALLS)


def test_tracing_ends_with_its_block_even_on_an_error_and_in_other_threads(write):
    root = write({"a.py": SMALL})
    f, go = runpy.run_path("a.py")["f"], threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and f())
    with pytest.raises(KeyError), Tracer(root) as tracer:
        raise KeyError(thread.start())
    go.set()
    thread.join()
    f()
    assert tracer.calls == set()


def test_a_package_is_traced_alone_and_a_later_tracer_sees_the_rest(write):
    root = write({"pkg/a.py": SMALL, "pkg2/a.py": SMALL, ".venv/site-packages/a.py": SMALL})
    functions = [runpy.run_path(str(file))["f"] for file in root.rglob("a.py")]
    for package, files in [("pkg", ["pkg/a.py"]), (None, ["pkg/a.py", "pkg2/a.py"])]:
        with Tracer(root, package) as tracer:
            for f in functions:
                f()
        assert pairs(tracer.calls) == {(f"{file}::f", f"{file}::g") for file in files}


def test_a_root_may_be_reached_through_a_link_and_have_any_name(write, tmp_path):
    link = tmp_path / "l'été 漢"
    link.symlink_to(write({"é.py": f"{SMALL}f()"}))
    assert ("é.py::f", "é.py::g") in pairs(trace_command(link, None, [sys.executable, "é.py"])[1])


def test_subprocesses_and_forks_are_traced_however_they_end(write):
    main = """
        import os, subprocess, sys, a
        def forked(): a.g()
        subprocess.run([sys.executable, "-c", "import a; a.f()"])
        if not os.fork():
            forked()
            os._exit(0)
        os.wait()
        os.kill(os.getpid(), 9)
    """
    code, calls = trace_command(write({"a.py": SMALL, "main.py": main}), None, [sys.executable, "main.py"])
    assert code == 128 + signal.SIGKILL
    assert pairs(calls) == {
        ("a.py::f", "a.py::g"),
        ("main.py", "main.py::forked"),
        ("main.py::forked", "a.py::g"),
    }


def test_pytest_keeps_its_exit_code_and_its_output(write, capfd, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    root = write({"a.py": SMALL, "test_a.py": "import a\ndef test_f(): assert a.f()"})
    code, calls = trace_command(root, None, [sys.executable, "-m", "pytest"])
    assert code == 1
    assert ObservedCall("test_a.py::test_f", "a.py::f", 2) in calls
    assert "1 failed" in capfd.readouterr().out


def test_the_users_own_path_and_sitecustomize_still_work(write, monkeypatch):
    root = write({"site/sitecustomize.py": "answer = 42"})
    monkeypatch.setenv("PYTHONPATH", str(root / "site"))
    check = "import sys; sys.exit(sys.modules['sitecustomize'].answer)"
    assert trace_command(root, None, [sys.executable, "-c", check])[0] == 42
    assert os.environ["PYTHONPATH"] == str(root / "site")


@pytest.mark.parametrize(("argv", "message"), [([], "Name a command"), (["no-such-tool"], "no-such-tool")])
def test_a_command_that_cannot_run_is_named(project, argv, message):
    with pytest.raises(SettingsError, match=message):
        trace_command(project, None, argv)
