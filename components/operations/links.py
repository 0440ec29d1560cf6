"""Links to a workspace's reports."""

from pathlib import Path
from urllib.parse import quote

from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.settings.sections import NotifySettings


def page_url(workspace: WorkspaceDir, page: Path, settings: NotifySettings) -> str:
    """On the team's web server if it has one, and otherwise as a file."""
    if not settings.reports_url:
        return page.as_uri()
    return f"{str(settings.reports_url).rstrip('/')}/{quote(page.relative_to(workspace.reports).as_posix())}"
