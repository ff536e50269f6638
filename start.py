"""Installs Webcore in `.venv` beside this file if necessary, then runs it.

python start.py demo      any `webcore` command
python start.py server    the server
python start.py test      the tests; further arguments go to pytest
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
UV_ENVIRONMENT = ROOT / ".uv"
STATE_FILE = ENVIRONMENT / "webcore-state.json"
RUNNING_VERSION = sys.version_info[:2]

TORCH_BACKEND = "--torch-backend=auto"
PROBE_TIMEOUT_SECONDS = 15
PYTEST = ["pytest", "--numprocesses=logical", "--maxprocesses=2", "--dist=loadfile"]

Version = tuple[int, ...]


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def get_executable(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


PYTHON = get_executable(ENVIRONMENT, "python")


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def format_version(version: Version) -> str:
    return ".".join(map(str, version))


def query_output(*command: str | Path, **options: Any) -> bytes | None:
    """Standard output, or None if `command` cannot start, fails or times out."""
    try:
        return subprocess.run(command, cwd=ROOT, capture_output=True, check=True, **options).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def run_checked(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


def ensure_uv() -> str | Path:
    """The uv on PATH, or else a private copy from PyPI."""
    private_uv = get_executable(UV_ENVIRONMENT, "uv")
    for candidate in (shutil.which("uv"), private_uv):
        if candidate and query_output(candidate, "--version") is not None:
            return candidate
    venv.create(UV_ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = (get_executable(UV_ENVIRONMENT, "python"), "-m", "pip", "--disable-pip-version-check")
    run_checked(*pip, "install", "--quiet", "--force-reinstall", "uv")
    return private_uv


def read_state() -> dict[str, Any]:
    """What the last completed installation recorded; empty if there was none."""
    try:
        return dict(json.loads(STATE_FILE.read_bytes()))
    except (OSError, ValueError):
        return {}


def is_reusable(state: dict[str, Any], required: Version) -> bool:
    """Whether `.venv` was created at this path, and its interpreter runs and has the right version."""
    output = query_output(PYTHON, "-I", "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    if output is None or state.get("root", str(ROOT)) != str(ROOT):
        return False
    version = parse_version(output.decode())
    if state and version > required:
        # The fallback of `create_environment` stays until the required version is installed.
        return query_output(ensure_uv(), "python", "find", "--system", format_version(required)) is None
    return version == required


def create_environment(uv: str | Path, required: Version) -> None:
    is_replaceable = (ENVIRONMENT / "pyvenv.cfg").is_file() or not any(ENVIRONMENT.glob("*"))
    if ENVIRONMENT.is_symlink() or ENVIRONMENT.is_file() or not is_replaceable:
        sys.exit(f"{ENVIRONMENT} is not a virtual environment's directory. Move it, then run this again.")
    # The running interpreter need not be on PATH, but it must outlive `--clear`.
    use_running = required == RUNNING_VERSION and Path(sys.prefix).resolve() != ENVIRONMENT
    command = (uv, "venv", "--quiet", "--clear", ENVIRONMENT, "--python")
    try:
        run_checked(*command, sys.executable if use_running else format_version(required))
    except subprocess.CalledProcessError:
        if required >= RUNNING_VERSION:
            raise
        log(
            f"Python {format_version(required)} is not installed and could not be downloaded. "
            f"Using Python {format_version(RUNNING_VERSION)}, on which the gcn and pna models do not run."
        )
        run_checked(*command, sys.executable)


def select_extras(command: str) -> set[str]:
    extras = {"dxf", "print"}
    # NVIDIA's driver installs this program. Running it would add a second to every command.
    if shutil.which("nvidia-smi"):
        extras.add("cuda")
    if command == "test":
        extras.add("dev")
    return extras


def install_project(uv: str | Path, extras: set[str]) -> None:
    install = (uv, "pip", "install", "--python", PYTHON)
    project = ("--editable", f".[{','.join(sorted(extras))}]")
    # PyTorch's index has a build for each machine. PyPI's includes gigabytes of CUDA on Linux.
    probe = (*install, "--dry-run", TORCH_BACKEND, "--requirements", "pyproject.toml")
    probe_variables = os.environ | {"UV_HTTP_RETRIES": "0"}
    has_torch_index = query_output(*probe, env=probe_variables, timeout=PROBE_TIMEOUT_SECONDS) is not None
    from_torch_index = (*install, *project, TORCH_BACKEND)
    if not has_torch_index or subprocess.call(from_torch_index, cwd=ROOT, stdout=sys.stderr) != 0:
        log("PyTorch's package index is unavailable, so torch comes from PyPI.")
        run_checked(*install, *project)
    if "dev" in extras:
        # Kept off the import path, where COMPAS would detect them as a running Rhino.
        run_checked(*install, "--group", "rhino-stubs", "--target", ENVIRONMENT / "rhino-stubs")


def prepare_environment(extras: set[str]) -> None:
    required = parse_version((ROOT / ".python-version").read_text("ascii"))
    checksum = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    state = read_state()
    can_reuse = is_reusable(state, required)
    installed_extras = set(state["extras"]) if can_reuse and state.get("checksum") == checksum else set()
    if extras <= installed_extras:
        return
    log(f"Installing Webcore in {ENVIRONMENT}.")
    uv = ensure_uv()
    if not can_reuse:
        create_environment(uv, required)
    install_project(uv, extras)
    state = {"root": str(ROOT), "checksum": checksum, "extras": sorted(extras | installed_extras)}
    STATE_FILE.write_text(json.dumps(state), "ascii")


def main(arguments: list[str]) -> int:
    command, *rest = arguments or ["--help"]
    module = {"test": PYTEST, "server": ["server"]}.get(command, ["webcore", command])
    try:
        prepare_environment(select_extras(command))
        return subprocess.call([PYTHON, "-m", *module, *rest], cwd=ROOT if command == "test" else None)
    except subprocess.CalledProcessError:
        sys.exit("Webcore was not installed. The lines above say why.")
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
