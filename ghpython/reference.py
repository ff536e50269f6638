"""The component reference, as Markdown."""

from itertools import groupby

from ghpython.ports import Port
from ghpython.registry import COMPONENTS

INTRODUCTION = """\
# Grasshopper components

Every port of the Webcore tab. [Grasshopper](grasshopper.md) says how to install and use it.
`python -m ghpython` writes this page from the components' own source.
"""


def render_reference_page() -> str:
    lines = [INTRODUCTION]
    for panel, members in groupby(COMPONENTS, lambda component: component.panel):
        lines.append(f"## {panel.partition(' ')[2]}\n")
        for component in members:
            lines.append(
                f"### {component.title}\n\n![](images/grasshopper/{component.key}.png) {component.help}\n"
            )
            for heading, ports in (("Input", component.inputs), ("Output", component.outputs)):
                lines += [
                    f"| {heading} | Unit | Meaning |",
                    "|---|---|---|",
                    *map(_format_port_row, ports),
                    "",
                ]
    return "\n".join(lines)


def _format_port_row(port: Port) -> str:
    qualifiers = ", ".join(["required"] * port.required + [port.access] * (port.access != "item"))
    name = f"`{port.name}`" + f" ({qualifiers})" * bool(qualifiers)
    return f"| {name} | {port.unit} | {port.help_with_default.replace('*', '&ast;')} |"
