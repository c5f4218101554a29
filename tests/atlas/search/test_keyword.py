from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from atlas_memory import Atlas
from benchmarks.search import mean_reciprocal_rank, read_queries

WSGI_APP = "flask/app.py::Flask.wsgi_app"


@pytest.fixture(scope="module")
def flask(flask_project, tmp_path_factory):
    notes = tmp_path_factory.mktemp("notes") / "memory.db"
    with Atlas(flask_project, embedding_provider="none", memory_db_path=notes) as atlas:
        atlas.index()
        yield atlas


def ids(page):
    return [entity.id for entity in page]


def test_flask_queries_reach_the_goal(flask):
    assert mean_reciprocal_rank(read_queries("flask"), lambda text: ids(flask.search(text))) >= 0.75


@pytest.mark.parametrize(
    "query",
    [
        *("wsgi_app", "wsgi app", "WsgiApp", "wsgi_app()", "`wsgi_app`", '"wsgi_app"', "def wsgi_app"),
        *("Flask.wsgi_app", "flask.app.Flask.wsgi_app", "app.wsgi_app", WSGI_APP, "Flask wsgi_app"),
        *(
            "wsgi_app function",
            "where is wsgi_app defined",
            "What does Flask.wsgi_app do?",
            "who calls wsgi_app",
            "Flask.wsgi_a",
        ),
        *("wsgi_app method in flask/app.py", "wsgi_app 在哪里定义", "wsgi_app在哪里定义"),
    ],
)
def test_an_exact_name_comes_first_however_it_is_asked_for(flask, query):
    assert flask.search(query)[0].id == WSGI_APP


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Flask", "flask/app.py::Flask"),
        ("Flask class", "flask/app.py::Flask"),
        ("where is the Config class", "flask/config.py::Config"),
        ("Config.__init__", "flask/config.py::Config.__init__"),
        ("helpers.url_for", "flask/helpers.py::url_for"),
        ("Flask.url_for", "flask/app.py::Flask.url_for"),
        ("sansio/app.py", "flask/sansio/app.py"),
        ("flask/app.py", "flask/app.py"),
        ("g", "flask/globals.py::g"),
    ],
)
def test_an_owner_a_type_or_the_case_picks_among_namesakes(flask, query, expected):
    assert flask.search(query)[0].id == expected


def test_an_entity_of_the_project_is_found_first_by_its_id(flask):
    sample = [entity.id for entity in flask.search("", limit=10_000) if entity.path][::4]
    assert len(sample) > 125
    assert [id for id in sample if ids(flask.search(id, limit=1)) != [id]] == []


@given(st.text(st.characters() | st.characters(categories=["Cs"]) | st.sampled_from("\"'*^:(){}-+=._ \0")))
@example('NEAR(app AND "route) OR NOT name:*')
@example("app " * 1_000_000)
@example("a" * 1_000_000)
@example("".join(map(chr, range(0x4E00, 0x9000))))
@example("\ud800 route")
def test_any_text_is_a_valid_query(flask, query):
    found = ids(flask.search(query))
    assert len(set(found)) == len(found) <= 10


def test_a_query_past_the_limit_is_cut_with_a_notice(flask):
    page = flask.search("flash " + "." * 20_000)
    assert page[0].name == "flash"
    assert "first 20,000 characters" in page.notices[0]


@pytest.mark.parametrize("query", ["", "app request"])
def test_pages_join_up_to_the_whole_answer(flask, query):
    whole = flask.search(query, limit=10_000)
    pages = [flask.search(query, limit=70, offset=start) for start in range(0, len(whole), 70)]
    assert len(whole) > 210
    assert [id for page in pages for id in ids(page)] == ids(whole)
    assert (pages[0].more, pages[-1].more) == (len(whole) - 70, 0)


@pytest.mark.parametrize("type", ["function", "class", "file", "module", "variable"])
def test_a_type_narrows_the_answer(flask, type):
    assert {entity.type for entity in flask.search("json", entity_type=type)} == {type}


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("user_id", "getUserById"),
        ("get user", "getUserById"),
        ("auth", "authenticate"),
        ("auth", "login"),
        ("authentication", "authenticate"),
        ("authentcate", "authenticate"),
        ("log in", "login"),
        ("backoff", "retry"),
        ("登录", "greet"),
        ("登", "greet"),
        ("設定", "prepare"),
        ("결제", "pay"),
        ("ПАРОЛЬ", "secret"),
        ("计算", "计算总价"),
    ],
)
def test_identifiers_stems_paths_bodies_and_other_scripts_are_understood(write, open_atlas, query, name):
    write(
        {
            "auth.py": "def login(): pass",
            "other.py": '''
            def getUserById(): pass
            def authenticate(): pass
            def retry():
                wait(exponential_backoff)
            def greet():
                """用户登录之后问好"""
            def prepare():
                """アプリの設定を読む"""
            def pay():
                """카드로 결제를 한다"""
            def secret():
                """Проверяет пароль."""
            def 计算总价(): pass
        ''',
        }
    )
    assert name in [entity.name for entity in open_atlas().search(query, limit=3)]


@pytest.mark.parametrize("path", ["tests/a.py", "a_test.py", "examples/a.py", "app/migrations/0001_a.py"])
def test_supporting_code_ranks_below_the_product(write, open_atlas, path):
    write({path: "def send_invoice(): pass", "z/y/x/w.py": "def send_invoice(): pass"})
    assert ids(open_atlas().search("invoice")) == ["z/y/x/w.py::send_invoice", f"{path}::send_invoice"]


def test_many_tests_do_not_crowd_out_the_code_and_are_found_when_asked_for(write, open_atlas):
    tests = "".join(f"def test_invoice_{n}(): pass\n" for n in range(400))
    write({"tests/test_invoice.py": tests, "billing.py": 'def charge():\n    """Send an invoice."""'})
    atlas = open_atlas()
    assert atlas.search("invoice", entity_type="function")[0].name == "charge"
    assert atlas.search("invoice tests")[0].path == "tests/test_invoice.py"


def test_public_and_much_called_code_ranks_higher(write, open_atlas):
    callers = "".join(f"def caller{n}(): parse_c()\n" for n in range(5))
    write({"a.py": f"def _parse_x(): pass\ndef parse_b(): pass\ndef parse_c(): pass\n{callers}"})
    assert ids(open_atlas().search("parse", limit=3)) == ["a.py::parse_c", "a.py::parse_b", "a.py::_parse_x"]


def test_use_lifts_an_entity(write, open_atlas):
    write({"a.py": "def parse_b(): pass\ndef parse_c(): pass"})
    with open_atlas() as atlas:  # closing writes what was used
        assert atlas.search("parse")[0].name == "parse_b"
        atlas.relations("parse_c")
    assert open_atlas().search("parse")[0].name == "parse_c"


def test_a_note_finds_its_entity_even_when_the_code_is_gone(town, write, open_atlas):
    atlas = open_atlas()
    assert atlas.search("deadlocks") == []
    atlas.observe("visit", "Can deadlock under load")
    assert ids(atlas.search("deadlocks")) == ["town.py::visit"]
    assert atlas.search("deadlocks", entity_type="class") == []

    write({"town.py": "x = 1"})
    [gone] = atlas.search("deadlocks", include_source=True)
    assert (gone.id, gone.gone, gone.source) == ("town.py::visit", True, None)


def test_an_edit_changes_what_is_found(write, open_atlas):
    write({"a.py": "def f(): return walrus"})
    atlas = open_atlas()
    assert ids(atlas.search("walrus")) == ["a.py::f"]
    write({"a.py": "def f(): return narwhals"})
    assert (ids(atlas.search("walrus")), ids(atlas.search("narwhal"))) == ([], ["a.py::f"])


def test_a_half_typed_name_finds_what_starts_with_it(write, open_atlas):
    write({"a.py": "def bulk_create(): pass\ndef cr_bulk(): pass"})
    assert ids(open_atlas().search("bulk_cr")) == ["a.py::bulk_create", "a.py::cr_bulk"]


def test_matching_every_word_beats_a_name_that_matches_one(write, open_atlas):
    write({"a.py": "def invoice(): pass\ndef run(): return archive(overdue, invoice)"})
    assert open_atlas().search("archive overdue invoice")[0].name == "run"


def test_the_last_word_of_a_long_query_counts(write, open_atlas):
    write({"a.py": "def walrus(): pass\ndef other(): pass"})
    filler = " ".join(map("".join, product("bcdfg", repeat=5)))
    page = open_atlas().search(f"{filler} walrus")
    assert len(filler) > 18_000
    assert (ids(page), page.notices) == (["a.py::walrus"], [])


def test_a_word_that_has_left_the_code_is_no_longer_a_spelling(write, open_atlas):
    write({"a.py": "def f(): return marmalade", "b.py": "def g(): return marmelado"})
    atlas = open_atlas()
    assert ids(atlas.search("marmalode")) == ["a.py::f"]
    write({"a.py": "", "b.py": "def g(): return marmaloodle"})
    assert ids(atlas.search("marmalode")) == ["b.py::g"]


def test_another_formats_suffix_names_a_file_only_if_there_is_one(write, open_atlas):
    code = "class Reply:\n    def json(self): ...\ndef train(): ..."
    atlas = open_atlas(write({"web.py": code, "reply.py": "", "train.py": "", "conf/train.yaml": "a: 1"}))
    expected = {"Reply.json": "web.py::Reply.json", "train.yaml": "conf/train.yaml", "train.py": "train.py"}
    assert {query: atlas.search(query)[0].id for query in expected} == expected
