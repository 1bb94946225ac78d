"""`gtheory examples`: copy the manual's example files to where its commands look for them."""

from pathlib import Path

import click

from gtheory.cli.terminal import reporting_errors
from gtheory.io.targets import together, writing

_FOLDER = Path("designs")


def _shipped() -> Path:
    """Return the folder of examples. It is inside an installed package, and beside the package in a clone."""
    package = Path(__file__).parents[1]
    inside = package / _FOLDER
    return inside if inside.is_dir() else package.parent / _FOLDER


def copy_examples() -> None:
    """Copy each file that is not there yet. One that is there may hold the user's edits, so it is kept."""
    source = _shipped()
    files = {_FOLDER / file.relative_to(source): file for file in source.rglob("*.*")}
    with reporting_errors(), writing(_FOLDER), together() as outputs:
        missing = [target for target in files if not target.exists()]
        for target in missing:
            target.parent.mkdir(parents=True, exist_ok=True)
            outputs.add(target, files[target].read_bytes())
    click.echo(f"The {len(files)} example files are in {_FOLDER.resolve()}. Their data are synthetic.")
    if len(missing) < len(files):
        click.echo(f"Already there, and left unchanged: {len(files) - len(missing)}.")
    click.echo(f"Try: gtheory {_FOLDER / 'data' / 'tickets_pilot.csv'}")
