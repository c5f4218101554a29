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
        ("main", "awaits", 32),
        ("awaits", "waits", 15),
        ("waits", "leaf", 13),
        ("Shape.__init__", "Shape.area", 21),
        ("Shape.area", "leaf", 23),
    ]
}
SMALL = "def f(): g()\ndef g(): pass\n"
WINDOWS = sys.platform == "win32"
LIBRARY = """
    class Module:
        def __call__(self): return self._call()
        def _call(self): return self.forward()
"""
MODEL = """
    from library import Module
    class Block(Module):
        def forward(self): pass
    class GPT(Module):
        def forward(self):
            Block()()
            Block().forward()
"""


def pairs(calls):
    return {(call.from_id, call.to_id) for call in calls}


def test_calls_are_given_to_the_definitions_that_make_them(write):
    root = write({"app.py": PROGRAM})
    with Tracer(root) as tracer:
        runpy.run_path("app.py")
    assert set(tracer.calls) == CALLS


def test_a_command_is_traced_in_an_environment_without_atlas(write, tmp_path):
    root = write({"app.py": PROGRAM})
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare" / ("Scripts" if WINDOWS else "bin") / "python"
    code, calls = trace_command(root, None, [str(python), "app.py"])
    assert (code, set(calls)) == (0, CALLS)


def run(root, script):
    code, calls = trace_command(root, None, [sys.executable, script])
    assert code == 0
    return calls


@pytest.mark.parametrize("installed", ["env/site-packages", "env/dist-packages", "../elsewhere"])
def test_a_call_through_outside_frames_belongs_to_the_nearest_project_frame(write, monkeypatch, installed):
    main = "import model\ndef train(): model.GPT()()\ntrain()"
    root = write({f"{installed}/library.py": LIBRARY, "model.py": MODEL, "main.py": main})
    monkeypatch.setenv("PYTHONPATH", str((root / installed).resolve()))
    assert {(*call, call.through) for call in run(root, "main.py")} == {
        ("main.py", "main.py::train", 3, False),
        ("main.py::train", "model.py::GPT.forward", 2, True),
        ("model.py::GPT.forward", "model.py::Block.forward", 6, True),
        ("model.py::GPT.forward", "model.py::Block.forward", 7, False),
    }


def test_an_environment_in_the_project_is_outside_it(write, monkeypatch):
    root = write({"env/lib/library.py": "def call(f): f()", "a.py": "def f(call): call(g)\ndef g(): pass"})
    call, f = runpy.run_path("env/lib/library.py")["call"], runpy.run_path("a.py")["f"]
    for prefix, expected in [
        (root / "env", ("a.py::f", "a.py::g")),
        (root, ("env/lib/library.py::call", "a.py::g")),
    ]:
        monkeypatch.setattr(sys, "prefix", str(prefix))
        with Tracer(root) as tracer:
            f(call)
        assert {pair for pair in pairs(tracer.calls) if pair[1] == "a.py::g"} == {expected}


def test_imports_finalizers_and_signals_are_no_calls(write):
    main = """
        import importlib, signal, sys, weakref
        sys.path.append("site-packages")
        import library
        def register(): pass
        def clean(): pass
        def handle(*_): pass
        class Cycle:
            def __del__(self): pass
        def main():
            import plugin
            importlib.reload(plugin)
            library.Closes(clean)
            weakref.finalize(library.Closes(int), clean)
            library.drop([Cycle()])
            signal.signal(signal.SIGINT, handle)
            library.interrupt()
        main()
    """
    library = """
        import signal
        class Closes:
            def __init__(self, close): self.close = close
            def __del__(self): self.close()
        def drop(items): items.clear()
        def interrupt(): signal.raise_signal(signal.SIGINT)
    """
    plugin = "import __main__\n__main__.register()"
    root = write({"main.py": main, "site-packages/library.py": library, "site-packages/plugin.py": plugin})
    assert pairs(run(root, "main.py")) == {("main.py", "main.py::main")}


def test_a_script_needs_no_suffix(write):
    root = write({"bin/train": f"#!/usr/bin/env python\n{SMALL}exec('g()')\nf()"})
    assert pairs(run(root, "bin/train")) == {
        ("bin/train", "bin/train::g"),
        ("bin/train", "bin/train::f"),
        ("bin/train::f", "bin/train::g"),
    }


def test_functions_that_share_a_name_differ_in_their_first_lines(write):
    source = """
        from functools import singledispatch
        @singledispatch
        def norm(x): pass
        @norm.register
        def _(x: int): pass
        @norm.register
        def _(x: str): norm(1)
        def main(): norm(1), norm("")
        main()
    """
    calls = run(write({"a.py": source}), "a.py")
    lines = {(call.from_first_line, call.to_first_line) for call in calls if call.to_id == "a.py::_"}
    assert lines == {(8, 4), (8, 6), (6, 4)}


def test_tracing_ends_with_its_block_even_on_an_error_and_in_other_threads(write):
    root = write({"a.py": SMALL})
    f, go = runpy.run_path("a.py")["f"], threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and f())
    with pytest.raises(KeyError), Tracer(root) as tracer:
        raise KeyError(thread.start())
    go.set()
    thread.join()
    f()
    assert tracer.calls == []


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


@pytest.mark.skipif(WINDOWS, reason="Windows has no fork")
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
