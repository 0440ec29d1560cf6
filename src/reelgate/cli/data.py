"""The commands under `reelgate data`."""

import typer

from reelgate.cli import corrections, datasets

app = typer.Typer(no_args_is_help=True, help="Add, inspect and change datasets.")
app.command()(datasets.add)
app.command("list")(datasets.list_datasets)
for command in (
    *(datasets.show, datasets.validate, datasets.versions, datasets.where_used),
    *(corrections.move, corrections.relabel, corrections.remove, corrections.restore, corrections.purge),
):
    app.command()(command)
