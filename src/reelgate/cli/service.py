"""Commands that serve a model, or pack it."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgate.api.workspace import Workspace
from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Beyond loopback, REELGATE_API_TOKEN must be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 3000,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="Larger uploads are refused.")] = 5120,
    follow: Annotated[
        str | None, typer.Option(metavar="URL", help="Be a replica of the registry in this DVC remote.")
    ] = None,
) -> None:
    """Serve the production model and the console: POST /predict, GET /readyz."""
    replica = _replica(follow) if follow else None
    workspace = Workspace(context.obj) if follow else output.enter(context.obj)
    with suppress(KeyboardInterrupt), closing(workspace._serve(host, port, max_upload_mb, replica)) as services:
        for service in services:
            output.line(f"Serving {service.model or 'no model yet'} at {service.url}", "bold")
            output.line(f"Open it in a browser, or try: curl -F file=@clip.mp4 {service.url}/predict", "dim")
            for problem in service.problems:
                output.line(problem, "yellow")


def build(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR", help="By default bento-VERSION.")] = None,
    json: AsJson = False,
) -> None:
    """Pack a model and the service as a Bento."""
    built = output.enter(context.obj).build(model, output=folder)
    if json:
        return output.as_json(built)
    output.line(f"Built {built.bento} in {built.folder}", "bold")
    output.line("Serve it from there with: BENTOML_DO_NOT_TRACK=true bentoml serve . --host 127.0.0.1", "dim")


def _replica(follow: str) -> dict[str, Any]:
    """A replica has no workspace, and keeps its state in a folder of its own."""
    from reelgate.serving.settings import replica_home

    if "://" in follow and not follow.startswith("s3://"):
        raise ReelgateError(f"--follow {follow}: give an s3:// address or a folder.")
    (home := WorkspaceDir(replica_home())).state.mkdir(parents=True, exist_ok=True)
    home.prepare_environment()
    output.log_to(home.log)
    return {"home": home.root, "follow": follow if "://" in follow else str(Path(follow).resolve())}
