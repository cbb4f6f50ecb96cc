import pytest

pytest.importorskip("psutil")

from benchmarks.speed.timing import Side, Timing, take_turns


def test_sides_take_turns():
    order = []
    sides = take_turns({name: lambda name=name: order.append(name) for name in "ab"}, turns=3)
    assert "".join(order) == "ababab"
    assert [len(side.seconds) for side in sides] == [3, 3]


def test_ratios_are_of_medians():
    sides = [Side("ours", [2, 9, 4]), Side("peer", [12, 1, 13]), Side("floor", [2, 2, 3])]
    assert [each["times_first"] for each in Timing("title", 1, sides).figures()] == [1, 3, 0.5]
