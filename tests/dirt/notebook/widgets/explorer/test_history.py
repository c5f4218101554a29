from dirt_kernel.notebook.widgets.explorer.history import History, Place


def visited(*entities):
    history = History()
    for entity in entities:
        history.visit(Place(entity))
    return history


def test_back_and_forward_stop_at_the_ends():
    history = visited("a", "b", "b")
    seen = []
    for steps in (-1, -1, 1, 1):
        history.move(steps)
        seen.append(history.current.entity)
    assert seen == ["a", "a", "b", "b"]


def test_a_new_visit_drops_what_lay_ahead():
    history = visited("a", "b", "c")
    history.move(-2)
    history.visit(Place("d"))
    assert not history.can_move(1)
    history.move(-1)
    assert history.current == Place("a")


def test_a_deleted_place_gives_way_to_the_one_before():
    history = visited("a", "b", "c", "d")
    history.move(-1)
    history.follow({"a": None, "c": None})
    assert (history.current, history.can_move(-1), history.can_move(1)) == (Place("b"), False, True)


def test_a_path_goes_with_either_of_its_ends():
    history = History()
    history.visit(Place("a", path_to="b"))
    history.follow({"b": "c"})
    assert history.current == Place("a", path_to="c")
    history.follow({"c": None})
    assert history.current is None
