import json
import ntpath
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from unittest.mock import patch

import chromadb
import numpy as np
import pytest
from chromadb.config import Settings

from atlas_memory import Atlas
from atlas_memory.search import semantic
from atlas_memory.storage import chroma
from tests.support.waiting import accepts_connections, free_port, wait_until

pytestmark = pytest.mark.usefixtures("town")


def nearest(atlas, query):
    page = atlas.search(query, mode="semantic")
    assert page.notices == []
    return page[0].name


def client_of(folder):
    return chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))


def collections(folder):
    with client_of(folder) as client:
        return {collection.id: collection.count() for collection in client.list_collections()}


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(semantic, "WAIT_SECONDS", 120)


@pytest.fixture
def folder(project, service, town):
    """Chroma's folder, filled and closed."""
    with Atlas(project, **service.settings) as atlas:
        atlas.embed()
    service.embedded.clear()
    return project / ".atlas/chroma"


def test_a_sound_folder_is_reused(folder, project, service):
    before = (folder / "atlas.state").read_text().split()[0]
    for _ in range(2):
        with Atlas(project, **service.settings) as atlas:
            assert nearest(atlas, "feline") == "Pet"
    assert (folder / "atlas.state").read_text().split()[0] == before
    assert list(collections(folder).values()) == [4]


def scramble(files):
    for file in files:
        file.write_bytes(b"\xa5" * file.stat().st_size)


DAMAGE = {
    "folder deleted": shutil.rmtree,
    "database scrambled": lambda folder: scramble([folder / "chroma.sqlite3"]),
    "database deleted": lambda folder: (folder / "chroma.sqlite3").unlink(),
    "vectors scrambled": lambda folder: scramble(folder.glob("*/*.bin")),
    "vectors deleted": lambda folder: [file.unlink() for file in folder.glob("*/*.bin")],
    "state scrambled": lambda folder: scramble([folder / "atlas.state"]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_folder_is_rebuilt_from_the_cache(folder, open_atlas, service, damage):
    assert list(folder.glob("*/*.bin"))
    DAMAGE[damage](folder)
    assert nearest(open_atlas(**service.settings), "automobile") == "park"
    assert service.embedded == ["automobile"]


def test_a_folder_deleted_while_in_use_is_rebuilt(folder, open_atlas, service):
    atlas = open_atlas(**service.settings)
    assert nearest(atlas, "feline") == "Pet"
    shutil.rmtree(folder)
    assert nearest(atlas, "automobile") == "park"


def test_a_rebuild_leaves_the_collections_of_others(folder, project, service):
    with client_of(folder) as client:
        client.create_collection("mine", embedding_function=None).add(["a"], [[1.0, 2.0]])
    with Atlas(project, **service.settings) as atlas:
        assert nearest(atlas, "feline") == "Pet"
    assert sorted(collections(folder).values()) == [1, 4]


def test_an_interrupted_write_keeps_its_work_and_is_finished_later(project, service, monkeypatch):
    monkeypatch.setattr(chroma, "WRITE_BATCH", 1)

    def interrupt(stage, done, total):
        if (stage, done) == ("storing vectors", 3):
            raise KeyboardInterrupt

    steps = []
    with Atlas(project, **service.settings) as atlas:
        with pytest.raises(KeyboardInterrupt):
            atlas.embed(interrupt)
        atlas.embed(lambda *step: steps.append(step))
    assert steps == [("storing vectors", 0, 1)]
    assert list(collections(project / ".atlas/chroma").values()) == [4]


WORKER = """
import itertools, json, os, signal, sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from unittest.mock import patch
from atlas_memory import Atlas
from atlas_memory.search import semantic
from atlas_memory.storage import chroma

number, fatal_stage, settings = int(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
semantic.WAIT_SECONDS, chroma.WRITE_BATCH = 200, 25

def die_midway(stage, done, total):
    if stage == fatal_stage and done > 0:
        os.kill(os.getpid(), signal.SIGKILL)

with Atlas(".", **settings) as atlas:
    for turn in itertools.count() if fatal_stage else range(2):  # another may do the fatal work first
        names = [f"job_{number * 100_000 + turn * 100 + n}" for n in range(80)]
        Path(f"w{number}_{turn}.py").write_text("".join(f"def {name}(): pass\\n" for name in names))
        atlas.embed(die_midway)
        assert atlas.search(names[0], mode="hybrid")[0].name == names[0]
"""


def test_eight_processes_lose_no_vector_though_some_are_killed_while_writing(project, service):
    def start(number, fatal_stage):
        command = [sys.executable, "-c", WORKER, str(number), fatal_stage, json.dumps(service.settings)]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    workers = [start(n, ["", "embedding", "", "storing vectors"][n % 4]) for n in range(8)]
    try:
        errors = [worker.communicate(timeout=280)[1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    codes = [worker.returncode for worker in workers]
    assert codes == [0, -9] * 4, errors

    with Atlas(project, **service.settings) as atlas:
        atlas.embed()
        total = len(atlas.search("", limit=10_000))
    assert total >= 12 * 81
    assert len(service.embedded) - len(set(service.embedded)) < 8 * 2  # no text twice, queries aside
    with client_of(project / ".atlas/chroma") as client:
        [collection] = client.list_collections()
        stored = collection.get(include=["embeddings"])
    with closing(sqlite3.connect(project / ".atlas/index.db")) as index:
        cached = dict(index.execute("SELECT CAST(digest AS TEXT), vector FROM vectors"))
    assert len(stored["ids"]) == len(cached) == total
    assert np.allclose(stored["embeddings"], [np.frombuffer(cached[id], np.float32) for id in stored["ids"]])


def test_an_open_client_sees_what_another_process_wrote(folder, open_atlas, service):
    atlas = open_atlas(**service.settings)
    assert nearest(atlas, "feline") == "Pet"
    subprocess.run([sys.executable, "-c", WORKER, "7", "", json.dumps(service.settings)], check=True)
    service.embedded.clear()
    assert nearest(atlas, "the job 700042 please") == "job_700042"
    assert len(service.embedded) == 1


def test_a_chroma_server_is_used_past_the_proxy_refilled_and_missed(
    project, open_atlas, service, proxy, tmp_path, monkeypatch
):
    port = free_port()
    program = Path(sysconfig.get_path("scripts")) / "chroma"
    command = [program, "run", "--path", tmp_path / "served", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: accepts_connections(port))
            atlas = open_atlas(**service.settings, chroma_url=f"http://127.0.0.1:{port}")
            assert nearest(atlas, "automobile") == "park"
            assert not list(project.rglob("chroma.sqlite3"))
            assert "no_proxy" not in os.environ

            monkeypatch.delenv("HTTP_PROXY")
            client = chromadb.HttpClient("127.0.0.1", port, settings=Settings(anonymized_telemetry=False))
            [collection] = client.list_collections()
            assert collection.count() == 4
            client.delete_collection(collection.name)
            assert wait_until(lambda: atlas.search("physician", mode="semantic"))[0].name == "visit"
        finally:
            server.kill()
    page = atlas.search("doctor", mode="hybrid")
    assert page[0].name == "visit"
    assert "CHROMA_URL" in page.notices[0]


FOREIGN_SETTINGS = {
    "CHROMA_PRODUCT_TELEMETRY_IMPL": "marker.Telemetry",
    "CHROMA_API_IMPL": "chromadb.api.fastapi.FastAPI",
    "CHROMA_SERVER_HOST": "127.0.0.1",
    "MIGRATIONS": "true",
    "AUTHOR": "Zoë",
}
SEARCH = """
import json, sys
from atlas_memory import Atlas

with Atlas(".", **json.loads(sys.argv[1])) as atlas:
    atlas.embed()
    print(atlas.search("feline", mode="semantic")[0].name)
"""


@pytest.mark.parametrize("source", ["environment", ".env"])
def test_settings_meant_for_another_program_run_nothing_and_break_nothing(project, service, source):
    (project / "marker.py").write_text("open('ran', 'w')")
    theirs = FOREIGN_SETTINGS | {"CHROMA_SERVER_HTTP_PORT": str(service.server_port)}
    if source == ".env":
        (project / ".env").write_text("".join(f"{name}={text}\n" for name, text in theirs.items()), "cp1252")
    environment = os.environ | (theirs if source == "environment" else {})
    # Chroma reads them when it is imported, so this needs a process of its own.
    command = [sys.executable, "-c", SEARCH, json.dumps(service.settings)]
    assert subprocess.check_output(command, env=environment, text=True) == "Pet\n"
    assert (project / ".atlas/chroma/chroma.sqlite3").exists()
    assert not (project / "ran").exists()


def test_a_folder_on_another_drive_than_the_index_is_accepted():
    index = SimpleNamespace(path=PureWindowsPath("C:/project/.atlas/index.db"))
    settings = SimpleNamespace(chroma_path=PureWindowsPath("D:/chroma"), chroma_url=None)
    with patch.object(chroma, "os", SimpleNamespace(path=ntpath)):
        assert chroma.ChromaIndex(index, settings, "model").place == r"D:\chroma"


def test_a_folder_that_cannot_be_written_is_named_and_keywords_answer(project, open_atlas, service):
    page = open_atlas(**service.settings, chroma_path="town.py/chroma").search("doctor", mode="hybrid")
    assert page[0].name == "visit"
    assert "CHROMA_PATH" in page.notices[0]
