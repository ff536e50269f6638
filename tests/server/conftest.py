import pytest

from webcore.operations.generation import generate
from webcore.parameters.generation import Generation
from webcore.web import WebDocument


@pytest.fixture(scope="session")
def tangle():
    return generate(Generation(threads=120, seed=3))


@pytest.fixture(scope="session")
def document(tangle):
    return WebDocument.from_web(tangle).model_dump(mode="json")


@pytest.fixture(scope="session")
def hanging_v():
    """Two nylon ropes from two anchors, meeting 3 m below them at 5 m from each."""
    return {
        "curves": [[[-4, 0, 0], [0, 0, -3]], [[0, 0, -3], [4, 0, 0]]],
        "units": "Meters",
        "material": ["nylon"],
        "diameter": ["10mm"],
    }
