"""Every use of RhinoCommon, Grasshopper and .NET, checked by pyright against the published stubs."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT_DIRECTORY = Path(__file__).parents[2] / "ghpython" / "scripts"
STUB_DIRECTORY = Path(sys.prefix) / "rhino-stubs"

MUTATIONS = {
    "a misspelt member": (
        "runtime/context.py",
        "GH_RuntimeMessageLevel.Remark",
        "GH_RuntimeMessageLevel.Remarks",
    ),
    "a missing argument": ("components/bake.py", "FindByFullPath(path, -1)", "FindByFullPath(path)"),
    "a wrong type": ("components/bake.py", "AddToGroup(group)", "AddToGroup(name)"),
}
# Python's own modules, and the two .NET names that the stubs lack.
NOT_IN_STUBS = ("httplib", "socket", "threading", "GH_Document.GH_ScheduleDelegate")


def insert_reveal_type(source):
    """Makes pyright name the type on the left of each .NET member, since it checks nothing on `Any`."""
    tree, count = ast.parse(source), 0
    lines = source.splitlines()
    insertions = []
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Attribute)
            and node.attr[0].isupper()
            and not ast.unparse(node).startswith(NOT_IN_STUBS)
        ):
            receiver = node.value
            insertions += [
                (receiver.lineno, receiver.col_offset, "reveal_type("),
                (receiver.end_lineno, receiver.end_col_offset, ")"),
            ]
            count += 1
    for line, column, text in sorted(insertions, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + text + lines[line - 1][column:]
    return "\n".join(lines), count


@pytest.fixture(scope="module")
def pyright_results(tmp_path_factory):
    """Run pyright once over the original scripts, copies with `reveal_type`, and the mutants."""
    if not STUB_DIRECTORY.is_dir():
        pytest.skip("`python start.py test` installs Rhino's stubs")
    directory = shutil.copytree(SCRIPT_DIRECTORY, tmp_path_factory.mktemp("pyright") / "scripts")
    config_path = directory / "pyrightconfig.json"
    config_path.write_text(
        json.dumps(json.loads(config_path.read_text()) | {"extraPaths": [str(STUB_DIRECTORY)]})
    )
    member_count = 0
    for path in list(directory.rglob("*.py")):
        revealed, count = insert_reveal_type(path.read_text("ascii"))
        path.with_stem(f"revealed_{path.stem}").write_text(revealed, "ascii")
        member_count += count
    for index, (name, original, replacement) in enumerate(MUTATIONS.values()):
        source = (directory / name).read_text("ascii")
        assert original in source
        (directory / name).with_stem(f"mutant_{index}").write_text(
            source.replace(original, replacement), "ascii"
        )
    command = [
        sys.executable,
        "-m",
        "pyright",
        "--outputjson",
        "--pythonpath",
        sys.executable,
        "-p",
        directory,
    ]
    diagnostics = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)[
        "generalDiagnostics"
    ]
    return member_count, [
        (
            Path(diagnostic["file"]).stem,
            diagnostic["range"]["start"]["line"] + 1,
            diagnostic["severity"],
            diagnostic["message"],
        )
        for diagnostic in diagnostics
    ]


def test_scripts_have_no_type_errors(pyright_results):
    assert [
        diagnostic
        for diagnostic in pyright_results[1]
        if not diagnostic[0].startswith(("revealed_", "mutant_"))
    ] == []


def test_dotnet_members_have_typed_receivers(pyright_results):
    member_count, diagnostics = pyright_results
    revealed = [diagnostic for diagnostic in diagnostics if diagnostic[2] == "information"]
    assert len(revealed) >= member_count > 100
    assert [
        diagnostic
        for diagnostic in revealed
        if any(word in diagnostic[3].rpartition(" is ")[2] for word in ("Any", "Unknown"))
    ] == []


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_pyright_detects_mutation(pyright_results, mutation):
    name, original, _ = MUTATIONS[mutation]
    line = (SCRIPT_DIRECTORY / name).read_text("ascii").partition(original)[0].count("\n") + 1
    stem = f"mutant_{list(MUTATIONS).index(mutation)}"
    assert {
        diagnostic[1]
        for diagnostic in pyright_results[1]
        if diagnostic[0] == stem and diagnostic[2] == "error"
    } == {line}
