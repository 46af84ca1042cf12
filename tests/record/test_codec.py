import json
from pathlib import Path
from typing import Literal, NamedTuple

import pytest

from autocode.model.settings import Settings
from autocode.model.verification import Verification
from autocode.record.codec import WrongShape, decode, encode
from tests.record import samples


class Point(NamedTuple):
    x: int
    y: float = 0.0


class Shape(NamedTuple):
    kind: Literal["open", "closed"]
    points: tuple[Point, ...] = ()
    label: tuple[str, Path] | None = None


def test_a_verification_survives_the_trip_through_json():
    sample = samples.measured()
    assert decode(Verification, json.loads(json.dumps(encode(sample)))) == sample


def test_a_named_tuple_is_an_array_and_is_also_read_from_an_object():
    shape = Shape("open", (Point(1, 2.5),), ("a", Path("/b")))
    assert encode(shape) == ["open", [[1, 2.5]], ["a", "/b"]]
    assert decode(Shape, encode(shape)) == decode(Shape, encode(shape._asdict())) == shape


def test_an_absent_field_takes_its_default():
    assert decode(Shape, ["open", [[1]]]) == Shape("open", (Point(1, 0.0),), None)


def test_a_whole_number_stays_whole_so_that_digests_do_not_change():
    assert repr(decode(Settings, {"check_timeout": 5}).check_timeout) == "5"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "Shape is of type NoneType"),
        ({}, "Shape lacks a field"),
        ({"kind": "open", "colour": "red"}, "unknown field, colour"),
        (["round"], "Shape.kind has an unknown value"),
        (["open", [[True]]], r"Shape.points\[\].x is of type bool"),
        (["open", [[1, 2, 3]]], r"Shape.points\[\] is of type list"),
        (["open", [], ["a"]], "Shape.label has 1 items"),
    ],
)
def test_a_wrong_shape_is_named(data, message):
    with pytest.raises(WrongShape, match=message):
        decode(Shape, data)
