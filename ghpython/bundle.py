"""Bundles a component's source, runtime modules and port layout into one script."""

import ast
import builtins
import re
from functools import cache
from importlib.resources import files
from pprint import pformat
from typing import Any, NamedTuple

from ghpython.ports import Component, Port
from webcore import __version__

SCRIPT_DIRECTORY = files("ghpython") / "scripts"
_TYPE_ONLY_MODULES = ("typing", "runtime.stubs")
_TYPE_COMMENT_PATTERN = re.compile(r"^ *# type: .*\n|  # (type|pyright): .*", re.MULTILINE)


class _Module(NamedTuple):
    dependencies: list[str]
    imports: list[str]
    body: str
    names: set[str]


@cache
def bundle_script(component: Component) -> str:
    modules = [_parse_module(name) for name in _sort_dependencies(component.script, [])]
    _check_names(component, modules)
    layout = {
        "version": __version__,
        "whole_trees": component.whole_trees,
        "constants": dict(component.constants),
        "inputs": [_build_port_layout(port) for port in component.inputs],
        "outputs": [port.name for port in component.outputs],
    }
    inputs = ", ".join(port.name for port in component.inputs)
    outputs = ", ".join(port.name for port in component.outputs)
    parts = [
        f"# {component.name} {__version__}. Built from ghpython/scripts; its own part is at the end.",
        _build_docstring(component),
        "\n".join(sorted({line for module in modules for line in module.imports}, reverse=True)),
        *(module.body for module in modules),
        f"LAYOUT = {pformat(layout, width=110, compact=True, sort_dicts=False)}",
        f"[{outputs}] = run_component(ghenv.Component, solve, LAYOUT, [{inputs}])",
    ]
    return "\n\n\n".join(parts) + "\n"


def _build_docstring(component: Component) -> str:
    """Rhino 7 reads the help from the docstring, and clears it if the script has none."""
    lines = [component.help]
    for heading, ports in (("Args", component.inputs), ("Returns", component.outputs)):
        lines += [f"    {heading}:", *(f"        {port.name}: {port.description}" for port in ports)]
    return '"""' + "\n".join(lines) + '\n"""'


def _build_port_layout(port: Port) -> dict[str, Any]:
    fields = {
        key: getattr(port, key)
        for key in ("name", "access", "required", "button", "option", "measure", "choices")
    }
    return {key: value for key, value in fields.items() if value} | (
        {} if port.default is None else {"default": port.default}
    )


def _sort_dependencies(name: str, ordered: list[str]) -> list[str]:
    """Append module `name` to `ordered`, after its dependencies."""
    dependencies = _parse_module(name).dependencies
    for dependency in dependencies if name.startswith("runtime/") else ["runtime/runner", *dependencies]:
        if dependency not in ordered:
            _sort_dependencies(dependency, ordered)
    ordered.append(name)
    return ordered


@cache
def _parse_module(name: str) -> _Module:
    source = SCRIPT_DIRECTORY.joinpath(*f"{name}.py".split("/")).read_text(encoding="ascii")
    lines = source.splitlines(keepends=True)
    dependencies, imports, names = [], [], set()
    for statement in reversed(ast.parse(source).body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            del lines[statement.lineno - 1 : statement.end_lineno]
            origin = getattr(statement, "module", "")
            if origin in _TYPE_ONLY_MODULES:
                continue
            if origin.startswith("runtime."):
                dependencies.append(origin.replace(".", "/"))
            else:
                imports += [
                    f"from {origin} " * bool(origin) + f"import {alias.name}" for alias in statement.names
                ]
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            names.update(map(ast.unparse, statement.targets))
    body = re.sub(r"\n{4,}", "\n\n\n", _TYPE_COMMENT_PATTERN.sub("", "".join(lines))).strip()
    return _Module(sorted(dependencies), imports, body, names)


def _check_names(component: Component, modules: list[_Module]) -> None:
    """Ports and modules share one namespace, where a duplicate name would shadow another."""
    imported = {line.split()[-1] for module in modules for line in module.imports}
    names = [
        *imported,
        *dir(builtins),
        *(name for module in modules for name in module.names),
        *(port.name for port in component.inputs + component.outputs),
    ]
    if duplicate_names := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{component.name} uses these names twice: {', '.join(duplicate_names)}")
