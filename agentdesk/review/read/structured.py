"""A review that is given as JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from agentdesk.review.opinion import InvariantResult, Opinion, Remark, RubricScore, Unclear
from agentdesk.review.read import wording
from agentdesk.text import one_line

_OBJECT_START = re.compile(r"^\s?\{", re.MULTILINE)
_VERDICT_KEY = re.compile(r'"verdict"\s?:', re.IGNORECASE)


def json_review_in(text: str) -> str | None:
    """Find a JSON review, from the first line that opens an object, where that goes on to give a verdict."""
    start = _OBJECT_START.search(text)
    return text[start.start() :].strip() if start and _VERDICT_KEY.search(text, start.start()) else None


def read_json(text: str) -> Opinion:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise Unclear(f"its JSON is broken: {one_line(str(error), 100)}") from None
    verdict = document.get("verdict")
    verdicts = wording.verdicts_in(f"verdict: {verdict}") if isinstance(verdict, str) else set()
    if verdicts not in ({"pass"}, {"fail"}):
        raise Unclear(f"its verdict is {one_line(json.dumps(verdict), 60)}, which is neither PASS nor FAIL")
    remarks = [_remark(entry, is_failed=verdicts == {"fail"}) for entry in _findings(document)]
    return Opinion(
        verdicts == {"fail"}, remarks, _invariants(document.get("invariants")), _scores(document.get("scores"))
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.lower(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("a key is given twice")
    return fields


def _findings(document: dict[str, Any]) -> Iterator[object]:
    if not isinstance(document.get("findings", []), list | None):
        raise Unclear("its `findings` are not a list")
    for key, entries in document.items():
        # A finding that is filed under "issues" is still a finding.
        for entry in entries if isinstance(entries, list) else ():
            if key == "findings" or (isinstance(entry, dict) and "severity" in entry):
                yield entry


def _remark(entry: object, *, is_failed: bool) -> Remark:
    fields = entry if isinstance(entry, dict) else {"message": entry}
    severity, _ = wording.leading_severity(str(fields.get("severity")))
    # Beside a FAIL the doubt changes nothing, and the words are worth having.
    if not severity and not is_failed:
        raise Unclear(f"a finding has no known severity: {one_line(json.dumps(entry), 100)}")
    message = fields.get("message") or fields.get("description") or json.dumps(entry)
    path = str(fields.get("path") or fields.get("file") or "")
    cited, line = wording.place_in(f"`{path}`")
    if number := re.match(r"-?\d{1,9}", str(fields.get("line"))):
        line = int(number[0])
    return Remark(severity or "warning", str(message), cited or path or None, line or None)


def _invariants(entries: object) -> dict[int, tuple[InvariantResult, str]]:
    rulings: dict[int, tuple[InvariantResult, str]] = {}
    for place, entry in enumerate(entries if isinstance(entries, list) else (), 1):
        if isinstance(entry, dict) and (ruling := wording.standing_in(str(entry.get("ruling", entry.get("holds"))))):
            number = entry["number"] if isinstance(entry.get("number"), int) else place
            if number not in rulings or ruling[0] == "broken":
                rulings[number] = ruling[0], str(entry.get("evidence") or "")
    return rulings


def _scores(entries: object) -> dict[str, RubricScore]:
    """Read the scores. They decide nothing, so one that cannot be read is only left out."""
    return {
        name: RubricScore(entry["score"], entry["evidence"])
        for name, entry in (entries.items() if isinstance(entries, dict) else ())
        if isinstance(entry, dict)
        and type(entry.get("score")) in (int, float)
        and isinstance(entry.get("evidence"), str)
    }
