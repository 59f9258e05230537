"""`rlhealth inspect`."""

from typing import Annotated

import typer

from rlhealth.cli import options


def inspect(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A log folder, file or URL.")],
    config: options.ConfigFile = None,
) -> None:
    """Show a run's files, series and signals."""
    from rlhealth import scanning
    from rlhealth.cli.output import complain, show, terminal_style
    from rlhealth.pipeline import read_group
    from rlhealth.reports.inventory import inventory
    from rlhealth.signals import Signals

    loaded = options.configure(config)
    groups, errors = scanning.find_groups([path], loaded)
    shown: list[str] = []
    for group in groups:
        runs, unread = read_group(group, loaded)
        errors += unread
        for run in runs:
            show(
                "\n" * bool(shown)
                + inventory(run, Signals.of(run, loaded.overrides), terminal_style())
            )
            shown.append(run.path)
    errors += scanning.nothing_found([path], [*shown, *(error.path for error in errors)])
    for error in errors:
        complain(f"{error.path}: {error.message}")
    raise typer.Exit(2 if errors else 0)
