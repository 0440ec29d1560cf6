"""Commands that serve a model, or pack it."""

from pathlib import Path
from typing import Annotated

import typer

from reelgate.cli import output
from reelgate.cli.output import MODEL_HELP, AsJson
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.registry.registry import Registry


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
    from reelgate.components.settings.sections import Settings, read_settings
    from reelgate.serving.process import serving
    from reelgate.serving.settings import Setup, replica_home

    if follow:
        (home := WorkspaceDir(replica_home())).state.mkdir(parents=True, exist_ok=True)
        home.prepare_environment()
        output.log_to(home.log)
        settings = read_settings(here) if (here := WorkspaceDir(context.obj)).params.exists() else Settings()
        follow = follow if "://" in follow else str(Path(follow).resolve())
        if "://" in follow and not follow.startswith("s3://"):
            raise ReelgateError(f"--follow {follow}: give an s3:// address or a folder.")
    else:
        settings = read_settings(home := output.enter(context.obj))
    setup = Setup(home=home.root, follow=follow, max_upload_mb=max_upload_mb, serving=settings.serving)
    with serving(setup, host, port) as service:
        try:
            output.line(f"Serving {service.model or 'no model yet'} at {service.url}", "bold")
            output.line(f"Open it in a browser, or try: curl -F file=@clip.mp4 {service.url}/predict", "dim")
            for problem in service.problems:
                output.line(problem, "yellow")
            service.process.wait()
        except KeyboardInterrupt:
            return
    raise ReelgateError(f"The service stopped. See {home.log}.")


def build(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "production",
    folder: Annotated[Path | None, typer.Option("--output", metavar="DIR", help="By default bento-VERSION.")] = None,
    json: AsJson = False,
) -> None:
    """Pack a model and the service as a Bento."""
    registry = Registry(output.enter(context.obj))
    version = registry.resolve(model)
    from reelgate.components.settings.sections import read_settings
    from reelgate.serving.bento import build_bento

    folder = (folder or Path(f"bento-{version}")).resolve()
    tag = build_bento(registry, version, read_settings(registry.workspace).serving, folder)
    if json:
        return output.as_json({"model": version, "bento": tag, "folder": str(folder)})
    output.line(f"Built {tag} in {folder}", "bold")
    output.line("Serve it from there with: BENTOML_DO_NOT_TRACK=true bentoml serve . --host 127.0.0.1", "dim")
