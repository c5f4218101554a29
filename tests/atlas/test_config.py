from pathlib import Path

import pytest

from atlas_memory import AtlasError
from atlas_memory.config import Settings


def test_the_defaults(project):
    expected = {
        "project_root": project,
        "memory_db_path": project / ".atlas/memory.db",
        "chroma_path": project / ".atlas/chroma",
        "auto_index": True,
        "max_index_file_size_kb": 1000,
        "server_port": 8742,
        "embedding_provider": "local",
        "forgetting_max_age_days": 90,
        "forgetting_max_inactive_days": 30,
        "forgetting_budget_keep_top_n": 10_000,
        "forgetting_every_minutes": 60,
    }
    assert {name: getattr(Settings(), name) for name in expected} == expected


@pytest.mark.parametrize("marker", [".git", "pyproject.toml"])
def test_the_project_is_the_nearest_marked_folder_upward(write, monkeypatch, marker):
    root = write({f"inner/{marker}": "", "inner/notebooks/a.py": ""})
    monkeypatch.chdir(root / "inner/notebooks")
    assert Settings().project_root == root / "inner"


def test_an_mcp_config_marks_a_project_only_where_nothing_else_does(write, monkeypatch):
    root = write({"inner/mcp_config.json": "", "inner/notebooks/a.py": ""})
    monkeypatch.chdir(root / "inner/notebooks")
    assert Settings().project_root == root
    monkeypatch.setenv("HOME", str(root))  # as with a repository of dotfiles
    assert Settings().project_root == root / "inner"
    monkeypatch.undo()
    monkeypatch.chdir(root / "inner/notebooks")
    (root / "pyproject.toml").rename(root / "mcp_config.json")
    assert Settings().project_root == root / "inner"
    write({".atlas/memory.db": ""})
    assert Settings().project_root == root


def test_a_keyword_beats_the_environment_and_blank_means_unset(project, monkeypatch):
    for name, value in {"AUTO_INDEX": " False ", "SERVER_PORT": "", "MEMORY_DB_PATH": "./data/m.db"}.items():
        monkeypatch.setenv(name, value)
    settings = Settings()
    assert (settings.auto_index, settings.server_port) == (False, 8742)
    assert settings.memory_db_path == project / "data/m.db"
    assert Settings(auto_index=True).auto_index


def test_only_the_server_takes_a_key_as_a_request_to_use_openai(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert [Settings(serving=serving).embedding_provider for serving in (False, True)] == ["local", "openai"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PROJECT_ROOT", "no/such/place", "'no/such/place', but must be a folder that exists"),
        ("PROJECT_ROOT", "${workspaceFolder}/src", "${workspaceFolder}, which was not expanded"),
        ("MEMORY_DB_PATH", "~no-such-user/notes.db", "a path"),
        ("AUTO_INDEX", "maybe", "true or false"),
        ("SERVER_PORT", "70000", "from 0 to 65535"),
        ("MAX_INDEX_FILE_SIZE_KB", "1MB", "a whole number from 1"),
        ("FORGETTING_MAX_AGE_DAYS", "nan", "a number above 0"),
        ("EMBEDDING_PROVIDER", "cohere", "one of local, openai, ollama, none"),
    ],
)
def test_a_bad_value_is_named_with_its_variable(project, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(AtlasError, match=f"^{name} ") as raised:
        Settings()
    assert message in str(raised.value)


def test_an_unknown_keyword_or_package_is_refused(project):
    with pytest.raises(AtlasError, match="no setting 'autoindex'"):
        Settings(autoindex=False)
    with pytest.raises(AtlasError, match="sklearn for scikit-learn"):
        Settings(atlas_package="scikit-learn")


def test_a_home_folder_and_the_root_are_never_indexed_unasked(project):
    assert [Settings(project_root=root).indexes_unasked for root in (Path.home(), "/")] == [False, False]
