import pytest

from atlas_memory.errors import EntityLookupError

SHAPES = """\
class Shape:
    def area(self):
        return 0

    def name(self):
        return "shape"

class Round(Shape):
    def area(self):
        return 3

class Solid(Shape):
    def roll(self): ...

class Wheeled:
    def roll(self): ...

class Ball(Solid, Round): ...

class Cart(Solid, Wheeled): ...
"""


@pytest.fixture
def shapes(write, open_atlas):
    write({"geo/__init__.py": "", "geo/shapes.py": SHAPES})
    return open_atlas()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("`Round.area`", "::Round.area"),
        ("`Round.area()`:", "::Round.area"),
        ("geo/shapes.py:Round.area", "::Round.area"),
        ("geo/shapes.py::Round::area", "::Round.area"),
        ("geo\\shapes.py::Round", "::Round"),
        ("ROOT/geo/shapes.py", ""),
        ("ROOT/geo/shapes.py:3", "::Shape.area"),
        ("shapes.py:4", "::Shape"),
        ("shapes.py:7", ""),
        ("geo/shapes.py:10:9", "::Round.area"),
        ("geo/shapes.py#L6", "::Shape.name"),
        ("Ball.name", "::Shape.name"),
        ("geo.shapes.Ball.area()", "::Round.area"),
    ],
)
def test_an_entity_is_found_as_people_name_it(shapes, typed, meant):
    typed = typed.replace("ROOT", str(shapes.settings.source_root))
    assert shapes.entity(typed).id == f"geo/shapes.py{meant}"


@pytest.mark.parametrize("typed", ["Cart.roll", "Ball.nothing", "area", "nowhere.py:3", "``", ".."])
def test_nothing_is_guessed(shapes, typed):
    with pytest.raises(EntityLookupError):
        shapes.entity(typed)


def test_a_renamed_entity_with_notes_answers_to_its_old_name(shapes, write):
    shapes.observe("Shape.name", "For legends.")
    write({"geo/shapes.py": SHAPES.replace("def name", "def label")})
    assert shapes.entity("name").id == shapes.entity("Shape.name").id == "geo/shapes.py::Shape.label"
    write({"geo/a.py": "def name(): return 1", "geo/b.py": "def name(): return 2"})
    with pytest.raises(EntityLookupError, match="fits 2"):
        shapes.entity("name")


def test_competing_bases_are_named(shapes):
    with pytest.raises(EntityLookupError, match=r"Several bases .*Solid\.roll, .*Wheeled\.roll$"):
        shapes.entity("Cart.roll")


def test_a_file_points_to_the_function_that_shares_its_name(shapes, write):
    write({"geo/scale.py": "def scale(): ..."})
    assert "geo/scale.py::scale" in shapes.relations("geo.scale").notices[0]
    assert not shapes.relations("geo/scale.py").notices
    assert not shapes.relations("geo.shapes").notices


def test_a_container_stands_for_the_notes_within_it(shapes):
    for entity in ("Shape", "Shape.area", "Solid", "geo/"):
        shapes.observe(entity, "Looked at.")
    for entity, count in {"Shape": 2, "Round": 0, "geo/shapes.py": 3, "geo/": 4}.items():
        assert len(shapes.observations(entity, within=True)) == count
        assert len(shapes.notes.search(entity=entity)) == count
    assert len(shapes.observations("Shape")) == 1
