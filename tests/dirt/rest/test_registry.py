import json
import os
import socket
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from dirt_kernel.errors import ConfigError
from dirt_kernel.rest.registry import Service, find_services, registered


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_state_path", (tmp_path / "home").joinpath)
    return tmp_path / "home"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture
def service(project, listener):
    return Service(str(project), None, *listener.getsockname(), os.getpid(), "the key")


def test_a_service_is_found_for_its_own_project_while_it_is_registered(project, service):
    with registered(service):
        assert find_services(project) == [service]
        assert find_services(project.parent) == []
    assert find_services(project) == []


@pytest.mark.skipif(os.name == "nt", reason="there the folder's access list protects it")
def test_only_the_user_can_read_the_file(home, service):
    with registered(service):
        [file] = home.rglob("*.json")
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_file_does_not_count_once_its_port_is_closed(project, service, listener):
    with registered(service):
        listener.close()
        assert find_services(project) == []


def test_a_file_does_not_count_when_another_process_has_the_port(project, service):
    with registered(replace(service, pid=os.getppid())):
        assert find_services(project) == []


def test_a_service_for_another_project_on_the_same_port_replaces_the_file(project, service):
    with registered(service), registered(replace(service, project="elsewhere")):
        assert find_services(project) == []


def test_a_file_of_the_first_format_is_read(home, project, service):
    sample = json.loads((Path(__file__).parents[2] / "formats" / "service-1.json").read_text())
    with registered(service):
        [file] = home.rglob("*.json")
        file.write_text(json.dumps(sample | {"pid": service.pid, "port": service.port}))
        [found] = find_services(Path("/home/user/project"))
    assert (found.url, found.key) == (service.url, sample["key"])


@pytest.mark.parametrize("text", ["", "[1]", "null", '{"version": 1}', '{"version": "1"}'])
def test_a_damaged_file_leads_to_no_service(home, project, service, text):
    with registered(service):
        [file] = home.rglob("*.json")
        file.write_text(text)
        assert find_services(project) == []


def test_a_file_of_a_newer_format_is_refused(home, project, service):
    with registered(service):
        [file] = home.rglob("*.json")
        file.write_text(json.dumps({"version": 2}))
        with pytest.raises(ConfigError, match="newer Dirt"):
            find_services(project)
