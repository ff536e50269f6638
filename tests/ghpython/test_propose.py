import pytest

from tests.ghpython.driver import parse_web_wire
from webcore.operations.proposal import propose_design
from webcore.parameters.optimization import DesignProposal


def test_propose_component_outputs_library_design(rhino):
    source = rhino.add_component("Generate", family="tangle", threads=80)
    component = rhino.add_component("Propose", web=source.get_output("web"), balance=0.0)
    rhino.solve()
    expected = propose_design(parse_web_wire(source.get_item("web")), DesignProposal(balance=0))
    ratio = expected.summary.ratio
    assert component["gains"] == pytest.approx([ratio["strength"], ratio["toughness"]])
    assert parse_web_wire(component.get_item("design")).diameter == pytest.approx(expected.web.diameter)
    assert len(component["shape"]) == len(component["colours"]) == len(expected.web.threads)
