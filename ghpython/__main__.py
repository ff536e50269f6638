"""Regenerates the committed examples, images and component reference."""

from pathlib import Path

from ghpython.archive import from_xml
from ghpython.canvas_svg import render_canvas_svg
from ghpython.icons import render_icon
from ghpython.packages import build_example_files
from ghpython.reference import render_reference_page
from ghpython.registry import COMPONENTS
from webcore.storage import write_atomically

REPOSITORY_ROOT = Path(__file__).parents[1]
IMAGE_DIRECTORY = "docs/images/grasshopper"


def build_generated_files() -> dict[str, bytes]:
    files = {"docs/grasshopper-components.md": render_reference_page().encode()}
    # Rhino 8 also runs Rhino 7's components, so one set of examples serves both.
    for name, content in build_example_files(7).items():
        files[f"examples/{name}"] = content
        files[f"{IMAGE_DIRECTORY}/{Path(name).stem}.svg"] = render_canvas_svg(from_xml(content)).encode()
    return files | {
        f"{IMAGE_DIRECTORY}/{component.key}.png": render_icon(component.key) for component in COMPONENTS
    }


if __name__ == "__main__":
    for relative_path, file_content in build_generated_files().items():
        write_atomically(REPOSITORY_ROOT / relative_path, file_content)
