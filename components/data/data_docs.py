"""Great Expectations' Data Docs, as pages that load nothing from the web."""

import html
import re
from pathlib import Path
from typing import Any

REMOTE_TAGS = re.compile(
    r"<script.*?</script>|<(?:link|img)[^>]*\s(?:href|src)=[\"']?(?:https?:)?//[^>]*>|@import url\([^)]*\);?", re.DOTALL
)
PLAIN_STYLE = """<style>
body { font: 15px/1.5 system-ui; margin: 1rem; overflow-wrap: break-word }
h5, h6 { font-size: 1rem; margin-bottom: .3rem } td, th { border: 1px solid #ccc; padding: .3rem .6rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
.modal, .navbar, .card, .btn, .nav, footer, [data-toggle="collapse"] { display: none }
.text-success::before { content: "✓"; color: green } .text-danger::before { content: "✗"; color: #c2372e }
</style></head>"""


def write_data_docs(context: Any, folder: Path) -> None:
    # Great Expectations would write the values that it found into the page as HTML.
    for key in (store := context.validation_results_store).list_keys():
        for result in (validation := store.get(key)).results:
            result.result = _escaped(result.result)
            # Its page fails on the result of an expectation about distinct values, which has a count but no share.
            if "unexpected_count" in (found := result.result) and "unexpected_percent" not in found:
                result.result = {"observed_value": found.get("partial_unexpected_list")}
        store.set(key, validation)
    site = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.absolute())},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    context.add_data_docs_site("reelgate", site)
    context.build_data_docs(site_names=["reelgate"])
    for page in folder.rglob("*.html"):
        page.write_text(REMOTE_TAGS.sub("", page.read_text("utf-8")).replace("</head>", PLAIN_STYLE), "utf-8")
    # The index draws its table with one of the scripts that were just removed.
    results = sorted(page.relative_to(folder) for page in folder.glob("validations/**/*.html"))
    links = "".join(f'<li><a href="{page.as_posix()}">{page.parts[1]}</a>' for page in results)
    index = folder / "index.html"
    index.write_text(index.read_text("utf-8").replace("<body>", f"<body><h1>Checks</h1><ul>{links}</ul>"), "utf-8")


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return html.escape(value, quote=False) if isinstance(value, str) else value
