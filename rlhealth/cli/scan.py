"""`rlhealth scan`."""

from typing import Annotated

import typer

from rlhealth.cli import options


def scan(
    paths: options.Paths,
    format: options.Format = "text",
    output: options.Output = None,
    report: options.Reports = None,
    fail_on: options.FailOn = None,
    allow_unknown: options.AllowUnknown = False,
    verbose: options.Verbose = False,
    config: options.ConfigFile = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
    min_steps: Annotated[
        int | None, typer.Option(metavar="N", help="Fail a run that ends before step N.")
    ] = None,
    min_return: Annotated[
        float | None, typer.Option(metavar="X", help="Fail a run whose final return is below X.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="SIGNAL", help="Fail a run that never logged SIGNAL. Repeatable."),
    ] = None,
) -> None:
    """Find the runs under each PATH and judge them."""
    from rlhealth import scanning
    from rlhealth.cli.output import deliver, targets
    from rlhealth.cli.progress import tracked

    to = targets(format, output, report, paths)
    loaded = options.configure(
        config,
        fail_on=fail_on,
        allow_unknown=allow_unknown,
        select=select,
        ignore=ignore,
        min_steps=min_steps,
        min_return=min_return,
        require=require,
    )
    result = scanning.scan_paths(
        paths,
        loaded,
        lambda groups, config: tracked(scanning.one_by_one(groups, config), len(groups)),
    )
    raise typer.Exit(
        deliver(result, to, loaded.options.fail_on, loaded.options.allow_unknown, verbose)
    )
