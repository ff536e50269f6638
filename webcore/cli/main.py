"""The `webcore` command: subcommand registration and exit statuses."""

import gc
import re
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from webcore import __version__
from webcore.errors import InputError, WebcoreError
from webcore.parameters.base import to_input_error

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
GC_THRESHOLD = 100_000
"""Imports allocate many objects that all survive, so collecting at the default threshold slows start-up."""
_NEGATIVE_QUANTITY = re.compile(r"-[\d.,]+([eE][-+]?\d+)? ?[^\W\d]+")
"""Such as -2m. A leading space keeps Cyclopts from reading it as an option, which would end a list."""

COMMANDS = {
    "demo": "Optimize a bundled example.",
    "info": "Describe webs, and what cleaning changed.",
    "view": "Write an offline page that shows a web in 3D.",
    "convert": "Write a web in another format.",
    "form-find": "Find the shape in which each rope has its target force.",
    "simulate": "Test webs in the simulator.",
    "impact": "Drop or throw a mass into a web.",
    "modes": "Find a web's natural frequencies and mode shapes.",
    "predict": "Estimate strength and toughness in milliseconds.",
    "optimize": "Search for better designs, and check them in the simulator.",
    "generate": "Generate webs from a seed.",
    "materials": "List the built-in materials.",
    "dataset": "Label webs for training.",
    "train": "Train or fine-tune a model.",
    "evaluate": "Score a model on a data set.",
    "reproduce": "Reproduce the paper's experiments.",
    "grasshopper": "Build, install or uninstall the components.",
}

app = App(
    name="webcore",
    help="Strength, toughness and design of webs of threads.",
    version=__version__,
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_none",
)
for index, (name, summary) in enumerate(COMMANDS.items()):
    function = name.replace("-", "_")
    app.command(f"webcore.cli.{function}:{function}", name=name, help=summary, sort_key=index)


def run_command(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    tokens = [f" {token}" if _NEGATIVE_QUANTITY.fullmatch(token) else token for token in arguments]
    try:
        app(tokens, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        cause = error.__cause__
        return _report_error(
            to_input_error(cause) if isinstance(cause, ValidationError) else error, EXIT_BAD_INPUT
        )
    except ValidationError as error:
        return _report_error(to_input_error(error), EXIT_BAD_INPUT)
    except InputError as error:
        return _report_error(error, EXIT_BAD_INPUT)
    except (WebcoreError, OSError) as error:
        return _report_error(error, 1)
    except KeyboardInterrupt:
        return _report_error("Stopped.", EXIT_INTERRUPTED)
    return 0


def _report_error(message: object, exit_status: int) -> int:
    print(f"webcore: {message}", file=sys.stderr)
    return exit_status


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    exit_status = run_command(sys.argv[1:])
    # Skips the collections at interpreter exit. Triton, which PyPI's torch imports, would then report leaks.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(exit_status)
