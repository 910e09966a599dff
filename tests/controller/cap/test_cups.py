import random

from examples.cups import Kitchen, childhood, explore, watch


def test_the_child_learns_to_pour_into_anything_circular_but_a_cylinder():
    pouring = childhood()[0]["pouring"]
    assert pouring.precondition == {"circular(X1)", "full(X1)", "circular(X2)", "empty(X2)"}
    assert pouring.exceptions == [{"cylinder(X2)"}]


def test_it_turns_to_the_tap_when_the_water_is_gone_and_then_comes_back():
    diary = childhood()[1]
    assert diary[:3] == [
        ("pouring", "pour(b, a)", True),
        ("pouring", "pour(a, c)", False),
        ("filling", "fill(t, a)", True),
    ]
    assert "pouring" in [task for task, _, _ in diary[3:]]


def test_a_random_act_frees_it_when_every_cup_is_full():
    kitchen = Kitchen({"a": "cup", "b": "cup", "t": "tap"}, full={"a"})
    skills = {"pouring": watch(kitchen, "pour(a, b)")}
    kitchen.do("fill(t, a)")
    diary = explore(kitchen, skills, 2, random.Random(0))
    assert [task for task, _, _ in diary] == ["tantrum", "pouring"]
