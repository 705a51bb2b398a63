"""`mmsong bench`."""

from typing import Annotated

import typer

from mmsong.cli.options import Force


def bench(
    name: Annotated[str | None, typer.Argument(help="A benchmark's name. Leave out to list.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Argument(help="key=value: size=full, model=DIR, data=DIR, outputs=DIR, export=DIR, out=DIR, seed=1 ..."),
    ] = None,
    force: Force = False,
) -> None:
    """Run a benchmark, print its tables, and write them as JSON and Markdown with plots."""
    from mmsong.bench.options import BENCHMARKS

    if name is None:
        for known, description in BENCHMARKS.items():
            typer.echo(f"{known:<14}{description}")
        return

    from mmsong.bench.runner import run

    if result := run(name, [*(overrides or ()), *["force=true"] * force]):
        typer.echo(result.to_markdown(), nl=False)
