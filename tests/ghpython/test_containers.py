"""Compares built containers with those that Rhino saved, item by item."""

import ast
import json
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from ghpython import bundle
from ghpython.archive import from_binary, from_xml
from ghpython.containers import SCRIPT_TYPE, build_user_object
from ghpython.packages import build_example_files
from ghpython.ports import Component, Port, build_option_port
from ghpython.registry import COMPONENTS
from tests.ghpython.driver import extract_script
from webcore.parameters.generation import Generation

# The item names and type codes that Rhino 7 and 8 write, by chunk path: `summarize_schemas` of saved files.
RHINO_SCHEMA_PATH = Path(__file__).with_name("rhino_schema.json")
PYTHON_3_SCRIPT = "719467e6-7cf5-4848-99b0-c5dd57e5442c"
# Built-in objects that no reference file has are compared with equivalently stored ones.
EQUIVALENT_OBJECTS = {
    "Custom Preview": "Vector Display Ex",
    "Legend": "Vector Display Ex",
    "Curve": "Data",
    "Point": "Data",
}
# Rhino 8.32 added these. We write the form of 8.7.
NEWER_CHUNK_NAMES = {"ConverterData", "ScriptEditor"}


def get_object_type(chunk):
    scripts = {str(SCRIPT_TYPE[7]): "GhPython", str(SCRIPT_TYPE[8]): "Script", PYTHON_3_SCRIPT: "Script"}
    return scripts.get(str(chunk["GUID"])) or EQUIVALENT_OBJECTS.get(chunk["Name"], chunk["Name"])


def collect_items(chunk, chunk_path, schemas):
    """Append the item names and types of `chunk` and its descendants to `schemas`, by chunk path."""
    schemas[chunk_path].append(
        {(item.name, item.item_type.code) for item in chunk.items}
        | {(child.name, "chunk") for child in chunk.chunks}
    )
    for child in chunk.chunks:
        collect_items(
            child, (get_object_type(child),) if child.name == "Object" else (*chunk_path, child.name), schemas
        )


def collect_schemas(definitions, user_objects):
    schemas = defaultdict(list)
    for content in definitions:
        collect_items(from_xml(content), ("Root",), schemas)
    for root in map(from_binary, user_objects):
        collect_items(root, ("UserObject",), schemas)
        collect_items(
            from_binary(root["Object"]),
            ("GhPython" if root["BaseID"] == SCRIPT_TYPE[7] else "Script", "Container"),
            schemas,
        )
    return schemas


def summarize_schemas(schemas):
    """Map each chunk path to the items that any chunk there has, and those that all have."""
    return {
        "/".join(chunk_path): {
            key: " ".join(sorted(f"{name}:{code}" for name, code in combine(*chunks)))
            for key, combine in (("any", set.union), ("all", set.intersection))
        }
        for chunk_path, chunks in sorted(schemas.items())
    }


def parse_items(text):
    pairs = (item.split(":") for item in text.split())
    return {(name, int(code) if code.isdigit() else code) for name, code in pairs}


@pytest.fixture(scope="module")
def reference_schemas():
    summary = json.loads(RHINO_SCHEMA_PATH.read_text("ascii"))
    return defaultdict(
        list,
        {tuple(key.split("/")): list(map(parse_items, items.values())) for key, items in summary.items()},
    )


@pytest.fixture(scope="module")
def built_schemas():
    definitions = [
        content for script_format in (7, 8) for content in build_example_files(script_format).values()
    ]
    return collect_schemas(
        definitions,
        [build_user_object(component, script_format) for component in COMPONENTS for script_format in (7, 8)],
    )


def test_stored_schema_matches_reference_files(shared):
    directory = shared / "data" / "grasshopper"
    schemas = collect_schemas(
        *([path.read_bytes() for path in directory.glob(pattern)] for pattern in ("*.ghx", "*.ghuser"))
    )
    assert summarize_schemas(schemas) == json.loads(RHINO_SCHEMA_PATH.read_text("ascii"))


def test_containers_have_only_items_that_rhino_writes(built_schemas, reference_schemas):
    unknown = {
        (chunk_path, *item)
        for chunk_path, chunks in built_schemas.items()
        for item in set.union(*chunks) - set().union(*reference_schemas[chunk_path])
    }
    # Any object may have these three, and the reference files have them on others.
    common_items = {
        item
        for chunks in reference_schemas.values()
        for item in set().union(*chunks)
        if item[0] in ("IconOverride", "Hidden", "Access")
    }
    # No reference file has a Custom Preview, which saves two items more than its equivalent.
    preview = (EQUIVALENT_OBJECTS["Custom Preview"], "Container")
    expected = {(preview, "IncludeInRender", 1), (preview, "ViewportFilter", 10)}
    assert {entry for entry in unknown if entry[1:] not in common_items} == expected


def test_containers_have_all_items_that_rhino_always_writes(built_schemas, reference_schemas):
    missing = {
        (chunk_path, name)
        for chunk_path, chunks in built_schemas.items()
        for name, _ in set.intersection(*reference_schemas[chunk_path]) - set.intersection(*chunks)
        if name not in NEWER_CHUNK_NAMES and name != "Source"
    }
    assert missing == {
        (("Root",), "Thumbnail"),
        (("Data", "Container"), "IconDisplay"),
        (("Root", "Definition", "GHALibraries"), "Library"),
    }


@pytest.mark.parametrize("script_format", [7, 8])
def test_examples_have_unique_ids_and_valid_references(script_format):
    def find_values(chunk, name):
        return chunk.get_values(name) + [
            value for child in chunk.chunks for value in find_values(child, name)
        ]

    for root in map(from_xml, build_example_files(script_format).values()):
        instance_ids = find_values(root, "InstanceGuid")
        assert len(set(instance_ids)) == len(instance_ids)
        assert set(find_values(root, "Source") + find_values(root, "ID")) <= set(instance_ids)
        assert len(find_values(root, "Source")) == sum(find_values(root, "SourceCount")) > 5


@pytest.mark.parametrize("component", COMPONENTS, ids=lambda component: component.key)
def test_bundled_script_has_help_and_imports_only_rhino_modules(component):
    roots = {
        script_format: from_binary(build_user_object(component, script_format)) for script_format in (7, 8)
    }
    [script] = {
        extract_script(from_binary(root["Object"]), script_format) for script_format, root in roots.items()
    }
    imports = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {(getattr(node, "module", None) or node.names[0].name).partition(".")[0] for node in imports}
    assert script.isascii()
    assert modules - sys.stdlib_module_names <= {
        "Rhino",
        "Grasshopper",
        "System",
        "scriptcontext",
        "clr",
        "httplib",
    }
    assert roots[7]["Icon"][16:24] == bytes([0, 0, 0, 24] * 2)
    # GhPython reads help by these indents.
    summary, *port_lines = ast.get_docstring(ast.parse(script), clean=False).splitlines()
    assert (summary, port_lines[0]) == (component.help, "    Args:")
    for port in component.inputs + component.outputs:
        assert f"        {port.name}: {port.description}" in port_lines
        assert port.help.endswith(".")
        assert port.unit or not (port.measure or port.hint in ("point", "vector", "curve", "mesh"))


def test_option_port_uses_help_bounds_and_default_of_model_field():
    assert (
        build_option_port(Generation, "threads").description
        == "Approximate thread count. At least 50, at most 200,000. Default: 800."
    )
    assert (
        build_option_port(Generation, "size").measure,
        build_option_port(Generation, "family").choices[0],
    ) == (
        "length",
        "tangle",
    )


def test_bundle_script_rejects_port_that_shadows_global():
    component = Component("Clash", "components/test", "", "", (Port("encode_json", ""),), (Port("max", ""),))
    with pytest.raises(ValueError, match="encode_json, max"):
        bundle.bundle_script(component)
