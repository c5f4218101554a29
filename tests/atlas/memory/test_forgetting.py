import pytest

from tests.support.atlases import LOGIN, replace
from tests.support.waiting import wait_until


def live(atlas):
    return sorted(note.content for note in atlas.notes.search())


def weights(atlas):
    atlas._memory.use.flush()
    return atlas._memory.weights()


def test_a_note_is_archived_past_its_age_unless_it_is_pinned(atlas, clock):
    old = atlas.observe("login", "old", "agent")
    atlas.observe("login", "the user's")
    atlas.notes.pin(atlas.observe("login", "pinned", "agent").id)
    unpinned = atlas.notes.unpin(atlas.observe("login", "unpinned").id)
    clock.pass_days(90)
    assert atlas.forget().expired == ()
    clock.now += 1
    assert set(atlas.forget().expired) == {old.id, unpinned.id}
    assert live(atlas) == ["pinned", "the user's"]


@pytest.mark.parametrize("touch", ["read", "edit", "import", "restore"])
def test_a_notes_age_counts_from_when_it_was_last_touched(atlas, clock, tmp_path, touch):
    note = atlas.observe("login", "x", "agent")
    atlas.notes.export(tmp_path / "notes.jsonl")
    clock.pass_days(80)
    {
        "read": lambda: atlas.observations("login"),
        "edit": lambda: atlas.notes.edit(note.id, "y"),
        "import": lambda: atlas.notes.import_(tmp_path / "notes.jsonl"),
        "restore": lambda: atlas.notes.restore(atlas.notes.archive(note.id).id),
    }[touch]()
    clock.pass_days(80)
    assert atlas.forget().expired == ()
    clock.pass_days(11)
    assert atlas.forget().expired == (note.id,)


def test_a_later_use_of_something_else_does_not_freshen_a_read(atlas, clock):
    note = atlas.observe("login", "x", "agent")
    atlas.observations("login")
    clock.pass_days(91)
    atlas.relations("check")
    assert atlas.forget().expired == (note.id,)


def test_a_dry_run_reports_the_same_and_changes_nothing(shop, open_atlas, clock):
    atlas = open_atlas(forgetting_budget_keep_top_n=0)
    atlas.observe("login", "expires", "agent")
    clock.pass_days(91)
    atlas.observe("check", "is evicted", "agent")
    planned = atlas.forget(dry_run=True)
    assert (len(planned.expired), len(planned.evicted), len(live(atlas))) == (1, 1, 2)
    assert atlas.forget() == planned
    assert live(atlas) == []


def test_each_idle_period_halves_a_weight_once_however_often_forgetting_runs(atlas, clock):
    for _ in range(8):
        atlas.relations("login")
    seen = []
    for days in (29, 1, 29, 1):
        clock.pass_days(days)
        atlas.forget()
        atlas.forget()
        seen.append(weights(atlas)["auth.py::login"])
    assert seen == [8, 4, 4, 2]
    atlas.relations("login")
    assert weights(atlas) == {"auth.py::login": 3}


def test_use_nudges_ranking(write, open_atlas):
    write(dict.fromkeys(("a.py", "b.py"), "def load():\n    return 1\n"))
    atlas = open_atlas()
    first, second = (entity.id for entity in atlas.search("load", entity_type="function"))
    atlas.relations(second)
    atlas.close()
    assert [entity.id for entity in open_atlas().search("load", entity_type="function")] == [second, first]


def test_over_the_budget_the_lightest_go_but_their_code_stays_findable(shop, open_atlas):
    atlas = open_atlas(forgetting_budget_keep_top_n=2)
    light = atlas.observe("check", "light", "agent")
    atlas.observe("sign_in", "light but pinned")
    atlas.observe("login", "heavy", "agent")
    atlas.relations("login")
    report = atlas.forget()
    assert (report.forgotten, report.evicted) == (("auth.py::check",), (light.id,))
    assert atlas.search("check")[0].id == "auth.py::check"
    assert atlas.forget().forgotten == ()
    assert atlas.notes.restore(light.id).content == "light"


def test_a_renamed_entity_keeps_its_weight_against_the_budget(shop, open_atlas):
    atlas = open_atlas(forgetting_budget_keep_top_n=1)
    atlas.observe("check", "light", "agent")
    atlas.observe("login", "heavy", "agent")
    atlas.relations("login")
    replace(shop / "auth.py", "def login", "def enter")
    atlas.forget()
    assert live(atlas) == ["heavy"]


def test_of_equal_weights_the_entity_that_is_gone_is_forgotten_first(shop, open_atlas):
    atlas = open_atlas(forgetting_budget_keep_top_n=1)
    atlas.observe("check", "here", "agent")
    atlas.observe("login", "gone", "agent")
    replace(shop / "auth.py", LOGIN, "")
    assert atlas.forget().forgotten == ("auth.py::login",)


def test_forgetting_runs_on_its_timer(shop, open_atlas, clock):
    atlas = open_atlas(forgetting_every_minutes=0.0005, forgetting_max_age_days=1)
    atlas.run_in_background(hold=60)
    for _ in range(2):
        atlas.observe("login", "x", "agent")
        clock.pass_days(2)
        wait_until(lambda: not live(atlas))
    assert len(atlas.notes.search(archived=True)) == 2
