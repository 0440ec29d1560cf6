"""A few sentences on a model for someone who must sign off. They follow from the registry alone."""

from collections.abc import Iterator, Mapping
from typing import Any

from reelgate.components.common.errors import count, some
from reelgate.components.common.origins import TABLE, origin_notes
from reelgate.components.registry.history import last_release
from reelgate.components.registry.registry import State, once_live, withdrawn_as


def standing(state: State, version: str) -> str:
    """In a word: lost, withdrawn, or else what the gate said. It is empty if the gate has not looked."""
    if state["models"][version].get("lost"):
        return "lost"
    return "withdrawn" if withdrawn_as(state, version) else (state["models"][version]["gate"] or {}).get("outcome", "")


def sign_off(state: State, version: str) -> list[str]:
    gate = state["models"][version]["gate"] or {}
    named = [version, gate.get("against"), (gate.get("brief", {}).get("baseline") or {}).get("model")]
    origins = [note for name in filter(None, named) for note in origin_notes(name, state["models"][name])]
    return [_advice(state, version, gate), *(_findings(gate) if gate.get("brief") else ()), *origins]


def _advice(state: State, version: str, gate: Mapping[str, Any]) -> str:
    if state["models"][version].get("lost"):
        return f"The files of {version} are lost."
    if state["models"][version]["detector"] == TABLE:
        return f"{version} is a table of scores, and is never served. As gate.baseline, candidates must match it."
    if name := withdrawn_as(state, version):
        rollback = next(e for e in reversed(state["history"]) if e["event"] == "rollback" and e["replaced"] == name)
        why = f": {rollback['reason']}" if rollback["reason"] else ""
        return f"Do not ship {version}. It was in production, and was withdrawn on {rollback['time'][:10]}{why}."
    release = last_release(state["history"]) or {}
    if version == state["production"] and release.get("forced"):
        said = "was not asked" if release["gate"] == "lapsed" else f"said {release['gate']}"
        return f"{version} is in production by an override of the gate, which {said}: {release['reason']}."
    if not gate:
        live = "is in production, and " * (version == state["production"])
        return f"{version} {live}has not been before the gate. Run 'reelgate gate {version}'."
    if gate["outcome"] != "pass":
        live = f"{version} is in production, but would not pass today" if version == state["production"] else ""
        return f"{live or f'Do not ship {version}' + ' yet' * (gate['outcome'] != 'fail')}, because {gate['reason']}."
    if version == state["production"]:
        return f"{version} is in production. It passed the gate, because {gate['reason']}."
    if gate["against"] != state["production"]:
        was = "was in production, and has been replaced" if version in once_live(state) else "passed the gate earlier"
        return f"{version} {was}. To judge it against {state['production']}, run 'reelgate gate {version}'."
    return f"Ship {version}. It passed the gate, because {gate['reason']}."


def _findings(gate: Mapping[str, Any]) -> Iterator[str]:
    brief = gate["brief"]
    if rates := _rates(brief["candidate"]):
        yield f"On {count(brief['candidate']['videos'], 'test video')}, it {rates}."
    if rates := _rates(brief["production"]):
        yield f"{gate['against']}, which was in production, {rates}."
    if (baseline := brief.get("baseline")) and (rates := _rates(baseline)):
        yield f"On the {baseline['videos']:,} of them that it answers for, the baseline {baseline['model']} {rates}."
    for name, own in brief["apart"].items():
        yield f"On {count(own['videos'], 'video')} of '{name}', it {_rates(own)}."
    yield brief["data"]
    if missed := [f"{method} ({caught} of {total} caught)" for method, (caught, total) in brief["missed"].items()]:
        yield f"It misses most fakes of {some(missed, 8)}."
    elif brief["candidate"]["recall"] is not None:
        yield "It catches at least half of the fakes of every generator that was tested."


def _rates(rates: Mapping[str, float | None]) -> str:
    parts = {"recall": "catches {:.0f} of 100 fakes", "false_positive_rate": "flags {:.0f} of 100 real videos"}
    return " and ".join(words.format(100 * rate) for name, words in parts.items() if (rate := rates[name]) is not None)
