"""The adapter for Great Expectations: check tables against limits, and write Data Docs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

REMOTE_TAGS = re.compile(
    r"<script.*?</script>|<(?:link|img)[^>]*\s(?:href|src)=[\"']?(?:https?:)?//[^>]*>"
    r"|@import url\([^)]*\);?",
    re.DOTALL,
)
PLAIN_STYLE = """<style>
body { font: 15px/1.5 system-ui; margin: 1rem; overflow-wrap: break-word }
h5, h6 { font-size: 1rem; margin-bottom: .3rem } td, th { border: 1px solid #ccc; padding: .3rem .6rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
.modal, .navbar, .card, .btn, .nav, footer, [data-toggle="collapse"] { display: none }
.text-success::before { content: "✓"; color: green } .text-danger::before { content: "✗"; color: #c2372e }
</style></head>"""


@dataclass(frozen=True)
class Limit:
    low: float | None = None
    high: float | None = None
    mostly: float = 1.0  # the share of rows that must be within it for the table to pass


class Checker:
    """Each `check` is a suite of its own in the Data Docs."""

    def __init__(self) -> None:
        self._context = gx.get_context(mode="ephemeral")
        self._context.variables.progress_bars = ProgressBarsConfig(globally=False)
        self._source = self._context.data_sources.add_pandas("reelgate")

    def check(self, name: str, table: pd.DataFrame, limits: Mapping[str, Limit]) -> pd.DataFrame:
        """True where a value breaks its column's limit."""
        broken = pd.DataFrame(False, table.index, list(limits))
        if table.empty:
            return broken
        suite = self._context.suites.add(gx.ExpectationSuite(name))
        for column, limit in limits.items():
            # A range check alone would pass a column of NaN.
            suite.add_expectation(gx.expectations.ExpectColumnValuesToNotBeNull(column=column))
            suite.add_expectation(
                gx.expectations.ExpectColumnValuesToBeBetween(
                    column=column, min_value=limit.low, max_value=limit.high, mostly=limit.mostly
                )
            )
        batch = self._source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
        validation = gx.ValidationDefinition(name=name, data=batch, suite=suite)
        outcome = self._context.validation_definitions.add(validation).run(
            # Numbers only, so that no text of the user's reaches the Data Docs.
            batch_parameters={"dataframe": table[list(limits)].astype(float).reset_index(drop=True)},
            result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False},
        )
        for result in outcome.results:
            assert result.expectation_config
            if "unexpected_count" not in result.result:
                raise RuntimeError(f"The {name} check did not run: {result.exception_info}")
            column = broken.columns.get_loc(result.expectation_config.kwargs["column"])
            rows = result.result.get("unexpected_index_list") or []
            assert len(rows) == result.result["unexpected_count"]
            broken.iloc[rows, column] = True
        return broken

    def write_docs(self, folder: Path) -> None:
        """The pages would load scripts and styles from the web. They get no scripts, and a plain local style."""
        backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.absolute())}
        site = {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": backend,
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        }
        self._context.add_data_docs_site("reelgate", site)  # type: ignore[arg-type]
        self._context.build_data_docs(site_names=["reelgate"])
        for page in folder.rglob("*.html"):
            page.write_text(REMOTE_TAGS.sub("", page.read_text("utf-8")).replace("</head>", PLAIN_STYLE), "utf-8")
        # The index draws its table with one of those scripts.
        results = sorted(page.relative_to(folder) for page in folder.glob("validations/**/*.html"))
        links = "".join(f'<li><a href="{page.as_posix()}">{page.parts[1]}</a>' for page in results)
        index = folder / "index.html"
        index.write_text(index.read_text("utf-8").replace("<body>", f"<body><h1>Checks</h1><ul>{links}</ul>"), "utf-8")
