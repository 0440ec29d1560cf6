"""The adapter for Great Expectations: run the workspace's suite on the audit's tables."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from pydantic.alias_generators import to_snake

from reelgate.components.common.errors import ReelgateError, first_line, suggest
from reelgate.components.data.audit_tables import VIDEO_ROW, AuditTables
from reelgate.components.data.data_docs import write_data_docs
from reelgate.components.data.suite import Expectation, Suite, place_of

TYPES = {to_snake(name): kind for name, kind in vars(gx.expectations).items() if re.match("Expect[A-Z]", name)}
NUMBER = "number in the file"  # in an expectation's meta, since results come back in another order


@dataclass(frozen=True)
class Outcome:
    expectation: Expectation
    description: str
    success: bool
    observed: Any  # by an expectation on a whole column, such as its mean or its unexpected values
    failing: Mapping[int, float]  # for each video that has unexpected rows, their share of its rows
    checked_nothing: bool  # Great Expectations skips empty cells, so a column of them passes


def run_suite(suite: Suite, tables: AuditTables, parameters: dict[str, Any], docs: Path) -> list[Outcome]:
    """An outcome for each expectation, in the order of the file. It also writes the Data Docs."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    source, outcomes = context.data_sources.add_pandas("reelgate"), {}
    written = suite.model_dump(mode="json")["expectations"]  # with dates as text
    built = [_build(number, item, tables, parameters) for number, item in enumerate(written)]
    for name, per_frame in {"videos": False, "frames": True}.items():
        own = [item for item in built if tables.is_about_frames(item.configuration.kwargs) == per_frame]
        table = tables.frames([item.configuration.kwargs for item in own]) if per_frame else tables.videos
        if not own or table.empty:
            continue
        batch = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
        validation = gx.ValidationDefinition(
            name=name, data=batch, suite=context.suites.add(gx.ExpectationSuite(name, own))
        )
        results = context.validation_definitions.add(validation).run(
            batch_parameters={"dataframe": table},
            expectation_parameters=parameters,
            result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False},
        )
        videos = table[VIDEO_ROW] if per_frame else table.index.to_series()
        for result in results.results:
            number = result.expectation_config.meta[NUMBER]  # type: ignore[union-attr]
            _check_that_it_ran(number, suite.expectations[number], result, tables)
            outcomes[number] = _outcome(suite.expectations[number], result, videos)
    write_data_docs(context, docs)
    return [outcomes[number] for number in sorted(outcomes)]


def _build(number: int, written: dict[str, Any], tables: AuditTables, parameters: dict[str, Any]) -> Any:
    try:
        if not (kind := TYPES.get(written["type"])):
            raise ValueError(f"unknown type '{written['type']}'. {suggest(written['type'], TYPES)}")
        valid = kind.__fields__.keys() - Expectation.model_fields.keys()
        for name in written["kwargs"].keys() - valid:
            raise ValueError(f"{written['type']} has no kwarg '{name}'. {suggest(name, valid)}")
        for name in set(re.findall(r'"\$PARAMETER": "(.*?)"', json.dumps(written["kwargs"]))) - parameters.keys():
            raise ValueError(f"'{name}' is no setting under 'audit'. {suggest(name, parameters)}")
        description = Template(written["description"] or "").safe_substitute(parameters) or None
        return kind(**tables.adapt(written["kwargs"]), description=description, meta={NUMBER: number})
    except (ValueError, TypeError) as error:  # pydantic gives each kwarg and its fault a line
        raise ReelgateError(f"{place_of(number)}: {' '.join(str(error).split())}") from None


def _check_that_it_ran(number: int, expectation: Expectation, result: Any, tables: AuditTables) -> None:
    # Keyed by the metric that failed, unless the expectation as a whole did.
    for info in [result.exception_info, *result.exception_info.values()]:
        if isinstance(info, dict) and info.get("raised_exception"):
            if unknown := re.match(r"name '(\w+)' is not defined", info["exception_message"]):  # in a row condition
                raise ReelgateError(f"{place_of(number)}: {tables.no_such_column(unknown[1])}")
            raise ReelgateError(
                f"{place_of(number)} cannot be checked: {first_line(Exception(info['exception_message']))}. "
                "Check its kwargs, and that a column which is compared with numbers holds only numbers."
            )
    if expectation.action == "set_aside" and "unexpected_index_list" not in result.result:
        raise ReelgateError(
            f"{place_of(number)}: {expectation.type} judges all videos together, so it cannot set any aside. "
            "Give it the action warn or stop."
        )


def _outcome(expectation: Expectation, result: Any, videos: pd.Series) -> Outcome:
    """`videos` has, for each row of the table, the number of its video."""
    found, config = result.result, result.expectation_config
    unexpected = videos.index.to_series().isin(found.get("unexpected_index_list") or [])
    shares = unexpected.groupby(videos).mean()
    kwargs = ", ".join(f"{name}={value}" for name, value in expectation.kwargs.items())
    return Outcome(
        expectation,
        config.description or f"expected {expectation.type.removeprefix('expect_')}({kwargs})",
        bool(result.success),
        found.get("partial_unexpected_list") or found.get("observed_value"),
        shares[shares > 0].to_dict(),
        checked_nothing="element_count" in found and found["element_count"] == (found.get("missing_count") or 0),
    )
