import random
import uuid
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ghpython import archive
from ghpython.archive import Chunk, from_binary, from_xml, to_binary, to_xml
from ghpython.containers import build_user_object
from ghpython.registry import COMPONENTS


def inflate(content):
    return zlib.decompress(content, -15)


def list_elements(content):
    return [(element.tag, element.attrib) for element in ElementTree.fromstring(content).iter()]


def assert_binary_round_trip(user_object):
    for content in (user_object, from_binary(user_object)["Object"]):
        assert inflate(to_binary(from_binary(content))) == inflate(content)


def assert_xml_round_trip(content):
    rewritten = to_xml(from_xml(content))
    assert list_elements(rewritten) == list_elements(content)
    assert from_xml(rewritten) == from_xml(content)


def test_to_binary_matches_documented_layout():
    instance_id = uuid.UUID("01020304-0506-0708-090a-0b0c0d0e0f10")
    chunk = Chunk.from_items("R", Chunk("c", chunk_index=2), g=instance_id, n=[7], t="é" * 100)
    assert inflate(to_binary(chunk)).hex() == "".join(
        [
            "0152 ffffffff 03000000 01000000",
            "0167 ffffffff 09000000 0403020106050807090a0b0c0d0e0f10",
            "016e 00000000 03000000 07000000",
            "0174 ffffffff 0a000000 c801" + "c3a9" * 100,
            "0163 02000000 00000000 00000000",
        ]
    ).replace(" ", "")


@pytest.mark.parametrize("seed", range(5))
def test_random_archive_round_trips_in_binary_and_xml(seed):
    rng = random.Random(seed)

    def build_random_chunk(depth):
        return Chunk.from_items(
            "Часть",
            *(build_random_chunk(depth - 1) for _ in range(depth)),
            chunk_index=rng.randrange(-1, 5),
            text="".join(rng.choices("a <&>\"\n'я😀", k=rng.choice([0, 127, 128, 20_000]))),
            flags=[True, False],
            number=rng.uniform(-1e9, 1e9),
            color=(archive.COLOR, tuple(rng.randbytes(4))),
            picture=(archive.BITMAP, rng.randbytes(50)),
            bounds=(archive.RECTANGLE, (0.5, -2.0, 3.25, 4.0)),
        )

    original = build_random_chunk(2)
    assert from_binary(to_binary(original)) == original
    assert from_xml(to_xml(original)) == original


@pytest.mark.parametrize("name", ["TestUserObjectCpy", "ara_DataBool"])
def test_binary_round_trip_preserves_bytes_of_reference_user_objects(shared, name):
    assert_binary_round_trip((shared / "data" / "grasshopper" / f"{name}.ghuser").read_bytes())


@pytest.mark.parametrize("script_format", [7, 8])
def test_binary_round_trip_preserves_bytes_of_built_user_objects(script_format):
    assert_binary_round_trip(build_user_object(COMPONENTS[0], script_format))


def test_xml_round_trip_preserves_tags_of_reference_definitions(shared):
    paths = sorted((shared / "data" / "grasshopper").glob("*.ghx"))
    assert len(paths) == 3
    for path in paths:
        assert_xml_round_trip(path.read_bytes())


def test_xml_round_trip_preserves_tags_of_committed_examples():
    paths = sorted((Path(__file__).parents[2] / "examples").glob("*.ghx"))
    assert len(paths) == 5
    for path in paths:
        assert_xml_round_trip(path.read_bytes())
