import pytest

from tests.support import needs


@pytest.fixture
def run(atlas):
    needs.program("node")

    def result(code):
        answer = atlas.exec_code(code)
        assert answer["success"], answer
        return answer["result"]

    return result


def test_a_script_reads_entities_and_relations(run):
    assert run("""
        const [call] = mem.relations("login", "in").filter(r => r.type === "calls");
        return [
            call.from_name, call.to_name, mem.get("nothing"), ["check", "login"].map(mem.get).map(e => e.id),
            mem.query("", {type: "class"}).map(e => e.name), mem.query("", {limit: 2, offset: 1}).length,
        ]
    """) == ["sign_in", "login", None, ["auth.py::check", "auth.py::login"], ["Session"], 2]


def test_a_script_reads_and_saves_notes_in_the_live_database(run, atlas):
    atlas.observe("login", "Before.")
    code = "mem.observe('login', 'During.'); return mem.observations('login').map(note => note.content)"
    assert run(code) == ["During.", "Before."]
    assert [note.source for note in atlas.observations("login")] == ["agent", "user"]


def test_the_default_limit_is_never_silent_and_infinity_lifts_it(run, atlas, shop):
    (shop / "many.py").write_text("".join(f"class C{n}: ...\n" for n in range(30)))
    answer = atlas.exec_code("return mem.query('', {type: 'class'}).length")
    assert answer["result"] == 20
    assert "{limit: Infinity}" in answer["notices"][0]
    assert run("return ['', 'many'].map(q => mem.query(q, {type: 'class', limit: Infinity}).length)") == [
        31,
        30,
    ]


def test_semantic_search_without_a_provider_answers_by_keyword_and_says_so(run, atlas):
    answer = atlas.exec_code("return mem.semantic('login', 1).map(e => e.id)")
    assert answer["result"] == ["auth.py::login"]
    assert "by keyword" in answer["notices"][0]


def test_a_wrong_argument_throws_an_error_that_says_what_is_wanted(run):
    errors = run("""
        const attempts = [
            () => mem.relations("logon"), () => mem.relations("login", "up"), () => mem.query("x", 5),
            () => mem.observe("login"), () => mem.relations(mem.get("login")),
        ];
        return attempts.map(attempt => { try { attempt() } catch (error) { return error.message } })
    """)
    wanted = [
        "auth.py::login",
        "in, out, both",
        "{type, limit, offset, mode, path}",
        "content must",
        "entity_id must",
    ]
    assert [text for text, error in zip(wanted, errors, strict=True) if text not in error] == []


def test_without_node_the_answer_says_what_to_install(atlas, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    assert "Node.js" in atlas.exec_code("return 1")["hint"]
    assert atlas.search("login")
