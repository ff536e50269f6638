"""The files that users get: user objects, examples, and a Yak package for each Rhino."""

import io
import json
import zipfile
from pathlib import Path
from typing import Literal, get_args

from ghpython.archive import to_xml
from ghpython.containers import ScriptFormat, build_user_object
from ghpython.examples import EXAMPLES
from ghpython.icons import render_icon
from ghpython.registry import COMPONENTS
from webcore import __version__
from webcore.storage import Output

RhinoVersion = Literal[7, 8, 9]
SCRIPT_FORMAT: dict[RhinoVersion, ScriptFormat] = {7: 7, 8: 8, 9: 8}
"""Rhino 9 uses Rhino 8's Script component."""

MANIFEST = {
    "name": "webcore",
    "version": __version__,
    "authors": ["Webcore"],
    "description": (
        "Strength, toughness and design of webs of threads. The components need the Webcore Python package: "
        "install it, then run `webcore grasshopper install --no-components`."
    ),
    "keywords": ["web", "net", "cable", "structure", "optimization"],
    "icon": "icon.png",
}


def build_user_objects(rhino_version: RhinoVersion) -> dict[str, bytes]:
    return {
        f"{component.name}.ghuser": build_user_object(component, SCRIPT_FORMAT[rhino_version])
        for component in COMPONENTS
    }


def build_example_files(rhino_version: RhinoVersion) -> dict[str, bytes]:
    definitions = [example(SCRIPT_FORMAT[rhino_version]) for example in EXAMPLES]
    return {f"{definition.name}.ghx": to_xml(definition.to_archive()) for definition in definitions}


def build_packages(output_directory: Path, overwrite: bool = False) -> list[Path]:
    """Write everything for each Rhino version, and return the directories and packages."""
    paths = []
    contents: dict[str, bytes] = {}
    for rhino_version in get_args(RhinoVersion):
        directory, package = (
            output_directory / f"rhino{rhino_version}",
            output_directory / f"webcore-{__version__}-rh{rhino_version}-any.yak",
        )
        files = build_user_objects(rhino_version) | {
            f"examples/{name}": text for name, text in build_example_files(rhino_version).items()
        }
        contents |= {f"{directory.name}/{name}": content for name, content in files.items()}
        contents[package.name] = _build_yak_package(files)
        paths += [directory, package]
    Output(output_directory, "grasshopper", overwrite=overwrite).write(contents)
    return paths


def _build_yak_package(files: dict[str, bytes]) -> bytes:
    # Each JSON value is also YAML.
    manifest = "".join(f"{key}: {json.dumps(value)}\n" for key, value in MANIFEST.items())
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as package:
        for name, content in {
            "manifest.yml": manifest.encode(),
            "icon.png": render_icon("web"),
            **files,
        }.items():
            package.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
