#!/bin/bash
# Sets up Python, the package and the Grasshopper components for this user.
set -euo pipefail
cd "$(dirname "$0")"
export PATH="$PATH:$HOME/.local/bin"
command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | UV_NO_MODIFY_PATH=1 UV_INSTALL_DIR="$HOME/.local/bin" sh
environment="$HOME/Library/Application Support/Webcore Python"
version=$(cat .python-version)
uv venv --python "$version" --clear "$environment"
uv pip install --python "$environment/bin/python" --reinstall-package webcore ".[dxf,print]"
"$environment/bin/python" -P -m webcore grasshopper install "$@"
