"""Eight processes on one project, some of them killed in mid-write."""

import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

from tests.support.waiting import wait_until

WORKER = """
import itertools, os, pathlib, sys
from atlas_memory import Atlas

name, victim = sys.argv[1], sys.argv[2] == "victim"
with Atlas() as atlas:
    for turn in itertools.count() if victim else range(4):
        job = f"job_{name}_{turn}"
        pathlib.Path(f"{job}.py").write_text(f"import auth\\ndef {job}(): return auth.login({turn}, 0)")
        assert atlas.search(job, entity_type="function")[0].name == job
        for entity in (job, "login"):
            note = atlas.observe(entity, f"{job} " * 500)
            os.write(1, f"{note.id} {note.entity_id}\\n".encode())
        atlas.observations("login")
        atlas.forget()
"""
# Dies with the file half changed: more is written than the cache holds, and nothing is committed.
DIES_IN_A_TRANSACTION = """
import os, signal
from atlas_memory import Atlas

atlas = Atlas()
with atlas._memory.store.writing() as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE notes SET content = hex(randomblob(50000))")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_eight_processes_lose_no_acknowledged_note_and_never_meet_a_lock(shop, open_atlas, tmp_path):
    def acknowledged(name):
        return dict(line.split() for line in (tmp_path / name).read_text().splitlines())

    with ExitStack() as stack:
        errors = stack.enter_context((tmp_path / "errors").open("a"))

        def start(name, role):
            log = stack.enter_context((tmp_path / name).open("w"))
            command = [sys.executable, "-c", WORKER, name, role]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=errors))
            stack.callback(process.kill)
            return process

        survivors = [start(name, "survivor") for name in "abcde"]
        victims = {name: start(name, "victim") for name in "xyz"}
        for notes, (name, victim) in enumerate(victims.items(), 1):
            wait_until(lambda: len(acknowledged(name)) >= notes or victim.poll())  # noqa: B023
            victim.kill()
        codes = [process.wait() for process in survivors]
    assert ((tmp_path / "errors").read_text(), codes) == ("", [0] * 5)

    atlas = open_atlas()
    promised = {id: entity for name in "abcdexyz" for id, entity in acknowledged(name).items()}
    assert len(promised) >= 5 * 8 + 6
    assert promised.items() <= {note.id: note.entity_id for note in atlas.notes.search()}.items()
    jobs = {file.stem for file in shop.glob("job_*.py") if file.read_text()}
    callers = atlas.relations("login", direction="in", relation_type="calls")
    assert {each.from_id.partition("::")[2] for each in callers} == jobs | {"sign_in"}
    for database in shop.glob(".atlas/*.db"):
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_write_that_was_cut_short_is_undone(atlas, shop):
    atlas.observe("login", "Precious.")
    subprocess.run([sys.executable, "-c", DIES_IN_A_TRANSACTION], check=False)
    assert (shop / ".atlas/memory.db-journal").exists()
    atlas.observe("login", "Later.")
    assert [note.content for note in atlas.observations()] == ["Later.", "Precious."]
