"""`webcore grasshopper`: build, install or uninstall the components."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from webcore.cli.console import OverwriteFlag

grasshopper = App(name="grasshopper", help="Build, install or uninstall the components.")


@grasshopper.command(name="build")
def build_packages(*, out: Path, overwrite: OverwriteFlag = False) -> None:
    """Write the user objects, the examples and a Yak package, for each of Rhino 7, 8 and 9.

    Parameters
    ----------
    out
        The output directory.
    """
    from ghpython import packages

    for path in packages.build_packages(out, overwrite):
        print(path)


@grasshopper.command(name="install")
def install_components(
    *,
    rhino: Literal[7, 8, 9] | None = None,
    folder: Path | None = None,
    port: int | None = None,
    components: bool = True,
) -> None:
    """Add the Webcore tab to Grasshopper, and let it start this installation's server.

    Parameters
    ----------
    rhino
        The Rhino to install for. Default: all installed versions.
    folder
        Grasshopper's user objects directory, if it is not the default one.
    port
        The port that components use, if the default port is in use.
    components
        Turn it off if the components come from the Yak package.
    """
    from ghpython import installation

    targets = {folder: rhino or 7} if folder else installation.find_install_targets(rhino)
    for target, version in targets.items():
        print(
            f"Installed for Rhino {version} in "
            f"{installation.install_components(target, version, port, components)}"
        )
    print("Restart Rhino, and look for the Webcore tab in Grasshopper.")


@grasshopper.command(name="uninstall")
def uninstall_components(*, folder: Path | None = None) -> None:
    """Remove the files that `install` wrote, and no others.

    Parameters
    ----------
    folder
        Grasshopper's user objects directory, if it is not the default one.
    """
    from ghpython import installation

    directories = [folder] if folder else installation.get_user_object_directories().values()
    messages = [
        f"Removed from {directory}"
        for directory in directories
        if installation.uninstall_components(directory)
    ]
    print("\n".join(messages) or "Webcore is not installed in Grasshopper.")
