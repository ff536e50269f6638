"""Schemathesis against the server's own specification: no 5xx, and no response outside the schema.

    python benchmarks/server_schema.py [--examples 50] [--seed 0]

A random web is hardly ever a valid one, so a hook puts real webs and files into most requests. That way the
random options reach the operations themselves.
"""

import argparse
import base64
import os
import subprocess
import sys
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import schemathesis

from tests.server.live_server import LiveServer
from webcore.generators.families import FAMILIES
from webcore.io.tables.web_writer import write_csv
from webcore.materials import get_material
from webcore.web import WebDocument

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@cache
def build_valid_inputs(family: str) -> dict[str, Any]:
    web = FAMILIES[family](60, 0).with_material(get_material("nylon")).with_diameter(1e-3)
    document = WebDocument.from_web(web).model_dump(mode="json")
    return {
        "web": document,
        "webs": [document],
        "files": {name: base64.b64encode(content).decode() for name, content in write_csv(web).items()},
        "table": base64.b64encode(b"strain,stress_MPa\n0,0\n0.1,50\n").decode(),
        "curves": web.nodes[web.threads].tolist(),
        "units": "m",
    }


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    family = ("tangle", "sheet", "cable-net", None)[zlib.crc32(ascii(case.body).encode()) % 4]
    if isinstance(case.body, dict) and family and not case.path.endswith("dataset"):
        case.body = case.body | {
            name: value for name, value in build_valid_inputs(family).items() if name in case.body
        }


@schemathesis.hook
def after_call(context: Any, case: Any, response: Any) -> None:
    """Cancel each job, or the queue would fill and reject all later submissions."""
    is_submitted = response.request.method == "POST" and response.status_code == 200
    if is_submitted and case.path.startswith("/v1/jobs/") and "{" not in case.path:
        cancel_url = urljoin(response.request.url, f"{response.json()['id']}/cancel")
        build_opener(ProxyHandler({})).open(cancel_url, b"").close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="50")
    parser.add_argument("--seed", default="0")
    arguments, extra_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as directory, LiveServer(Path(directory) / "data") as server:
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{server.wait_until_ready().url}/openapi.json",
        ]
        command += ["--checks", CHECKS, "--exclude-path", "/v1/shutdown", "--continue-on-failure"]
        command += [
            "--max-examples",
            arguments.examples,
            "--seed",
            arguments.seed,
            "--request-timeout",
            "330",
        ]
        command += ["--suppress-health-check", "all", *extra_arguments]
        hook_environment = {
            "SCHEMATHESIS_HOOKS": "benchmarks.server_schema",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        exit_status = subprocess.run(
            command, cwd=directory, env=os.environ | hook_environment, check=False
        ).returncode
        print((server.data_directory / "server.log").read_text(encoding="utf-8"))
    raise SystemExit(exit_status)


if __name__ == "__main__":
    main()
