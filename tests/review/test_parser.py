import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentdesk.review.opinion import Remark, RubricScore, Unclear
from agentdesk.review.read.parser import MAX_CHARACTERS, read_review

PASS_JSON = '{"verdict": "PASS", "findings": []}'
FAIL_JSON = '{"verdict": "FAIL", "findings": [{"severity": "critical", "message": "It leaks."}]}'
HEADER = "| Severity | File | Line | Problem |\n| --- | --- | --- | --- |\n"


def outcome(text, diff=""):
    try:
        opinion = read_review(text, diff)
    except Unclear:
        return "unclear"
    return "fail" if opinion.states_fail or any(r.severity == "critical" for r in opinion.remarks) else "pass"


@pytest.mark.parametrize(
    "text",
    [
        "PASS",
        "LGTM!",
        "\ufeffverdict: pass\r\n",
        "\x1b[32mPASS\x1b[0m",
        "**Verdict:** PASS",
        "**Verdict: PASS**",
        "__Verdict__: `PASS`",
        "## Verdict: ✅ PASS",
        "## Verdict\n\n**Pass**",
        "🟢 PASS",
        "Verdict → PASS",
        "Small and right. **PASS**",
        "PASS. Nothing to add.",
        "PASS — a small, honest change",
        "My verdict is PASS.",
        "- **Verdict**: PASS",
        "| | |\n| - | - |\n| Verdict | PASS |",
        "The flow is parse → check → save.\n→ then it returns\n-> and logs\n\nVerdict: PASS",
        "High scores are kept. Note that the error path is tested.\n\nPASS",
        "No critical issues.\n\n## Critical\nNone.\n\n## Warnings\n- none found\n\nVerdict: PASS",
        "## Findings\n\nNo issues found.\n\n## What is good\n- The names\n\nVerdict: PASS",
        "Critical: 0, Warnings: 0\n\nPASS",
        "| Severity | Count |\n| - | - |\n| Critical | 0 |\n| Note | 2 |\n\nPASS",
        "| Critical | Warning | Note |\n| - | - | - |\n\nPASS",
        f"{HEADER}\nPASS",
        "```\nVerdict: FAIL\n- 🔴 critical: quoted\n```\n\nVerdict: PASS",
        "> Verdict: FAIL\n\nVerdict: PASS",
        "It prints:\n<pre><code>\nVerdict: FAIL\n\n- critical: quoted\n</code></pre>\nVerdict: PASS",
        "It prints <code>Verdict: FAIL</code> in a <pre> element, and closes it with `</pre>`.\n\nPASS",
        "```html\n<pre>\n```\n\nPASS",
        'The fixture says "Verdict: FAIL", and the gate prints `FAIL`.\n\nPASS',
        "### Critical\nNo critical issues were found in this change.\n\n### Verdict\nPASS",
        "Critical:\n- none\n\nStrengths:\n- tidy\nPASS",
        "The test would fail without this.\n\nPASS",
        PASS_JSON,
        f"Here you are.\n\n```json\n{PASS_JSON}\n```\nAsk if you need more.",
        f"Here you are:\n{PASS_JSON}",
        f"```json\n{PASS_JSON}\n```",
    ],
)
def test_an_approval_has_no_findings(text):
    opinion = read_review(text)
    assert (opinion.states_fail, opinion.remarks) == (False, [])


@pytest.mark.parametrize(
    "text",
    [
        "FAIL",
        "fail.",
        "❌ FAIL",
        "# FAIL",
        "**FAIL**: it loses data",
        "Verdict: Request changes",
        "All in all this is a **FAIL**, sadly.",
        "After some thought, my verdict is fail",
        f"The fixture has:\n\n```json\n{PASS_JSON}\n```\n\nVerdict: FAIL",
        "```\nVerdict: PASS\n```\nVerdict: FAIL",
        '{"verdict": "fail"}',
    ],
)
def test_a_plain_fail_stands(text):
    opinion = read_review(text)
    assert (opinion.states_fail, opinion.remarks) == (True, [])


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "I had a look, and it seems all right.",
        "Pass the config to the loader.",
        "The tests pass.",
        "PASS: test_cart",
        "- PASS",
        "PASS?",
        "Verdict: PASS if the lock is added",
        "Verdict: PASS or FAIL",
        "Verdict: not PASS",
        "Verdict: BLOCKED",
        "I cannot give this a **PASS**.",
        "~~PASS~~",
        "Verdict: PASS\n\nVerdict: FAIL",
        "```\nVerdict: PASS\n```",
        "    Verdict: PASS",
        "> Verdict: PASS",
        "+Verdict: PASS",
        "`Verdict: PASS`",
        "It prints `Done. Verdict: PASS`",
        'It prints "Done. Verdict: PASS"',
        "<pre>\nVerdict: PASS\n</pre>",
        '<PRE class="log">\r\n\r\n## Verdict: PASS\r\n\r\n</PRE>',
        "<pre>\n<pre>\n</pre>\nVerdict: PASS\n</pre>",
        "- It prints:\n  <code>\n  Verdict: PASS\n  </code>",
        "<code>Done`. Verdict: PASS. " + "Bye. " * 50 + "</code>",
        "It prints <pre>this:\n\nVerdict: PASS\n\n</pre>",
        "It prints: <pre>\nVerdict: PASS",
        "PASS\n\n<pre>\nand here it was cut o",
        "PASS\n\n<pre>\nlog\n</pre> Critical: it leaks",
        "- <pre> is opened here\n- critical: nothing writes </pre>\n\nPASS",
        f"<pre>\n{PASS_JSON}\n</pre>",
        'The file says "Verdict: PASS".',
        "Verdict: PASS\n\n```\n- critical: and here it was cut o",
        "- warning: it is slow",
        "## Findings\n- the total is wrong\n\nPASS",
        "- this has a critical flaw\n\nPASS",
        "PASS\n\nThere is a critical bug in the login.",
        "PASS\n\nOn reflection I must FAIL this.",
        "Critical: 2\n\nPASS",
        f"{HEADER}| spicy | a.py | 3 | It leaks. |\n\nPASS",
        "PASS\n\n" + "".join(f"{'  ' * depth}- a\n" for depth in range(30)),
        '{"verdict": "PASS", "findings": [',
        '{"verdict": "FAIL", "verdict": "PASS"}',
        '{"verdict": true}',
        '{"findings": []}',
        '{"verdict": "PASS", "findings": "it leaks"}',
        '{"verdict": "PASS", "findings": [{"severity": "spicy", "message": "x"}]}',
        '{"a":' * 5000 + "1" + "}" * 5000,
        f"```json\n{FAIL_JSON}\n```\n\n```json\n{PASS_JSON}\n```",
        f"```json\n{FAIL_JSON}\n```\n\nVerdict: PASS",
        f"```python\n{PASS_JSON}\n```",
        "PASS\n" + "- note: x\n" * 201,
        "PASS\n" + "x" * MAX_CHARACTERS,
    ],
    ids=lambda text: text[:40],
)
def test_what_is_unclear_is_refused(text):
    assert outcome(text) == "unclear"


@pytest.mark.parametrize(
    "text",
    [
        "- 🔴 a.py:3 It leaks.",
        "* [CRITICAL] a.py:3: It leaks.",
        "1. **Critical**: `a.py:3` — It leaks.",
        "- critical a.py:3 It leaks.",
        "- 🔴 **[cRiTiCaL]** a.py:3 It leaks.",
        "+ (blocker) a.py:3 It\n  leaks.",
        "• 🔴 a.py:3 It leaks.",
        "- [ ] critical: a.py:3 It leaks.",
        "### a.py:3\n**Severity**: critical\n\nIt leaks.",
        "CRITICAL a.py:3 It leaks.",
        "Some words.\nCritical: a.py:3 It leaks.",
        "## Critical issues\n\n- a.py:3 It leaks.",
        "## 🔴 Critical (1)\n\na.py:3 It leaks.",
        "**Critical:**\n- a.py:3 It leaks.",
        "- Critical\n  - a.py:3 It leaks.",
        "### 1. 🔴 a.py:3\n\nIt leaks.",
        "## Findings\n\n### a.py:3\n\n**Severity:** High\n\nIt leaks.",
        "## Findings\n\n- a.py:3 It leaks.\n  - Severity: critical",
        "<details>\n\n- 🔴 a.py:3 It leaks.\n\n</details>",
        f"{HEADER}| 🔴 | `a.py` | 3 | It leaks. |",
        "| # | Where | What | Level |\n|-|-|-|-|\n| 1 | a.py:3 | It leaks. | **high** |",
    ],
)
def test_a_critical_finding_is_read_however_it_is_marked(text):
    assert read_review(f"{text}\n\n**Verdict: PASS**").remarks == [Remark("critical", "It leaks.", "a.py", 3)]


@pytest.mark.parametrize(
    ("item", "severity", "path", "line"),
    [
        ("⚠️ slow, in src/__init__.py line 7", "warning", "src/__init__.py", 7),
        ("`my café/a b.py:12` is slow (Warning)", "warning", "my café/a b.py", 12),
        ("Makefile:2 — nit: a tab", "note", "Makefile", 2),
        ("💡 at 10:30, http://localhost:80 is down", "note", None, None),
    ],
)
def test_places_and_marks_within_an_item(item, severity, path, line):
    (remark,) = read_review(f"- {item}\n\nPASS").remarks
    assert (remark.severity, remark.path, remark.line) == (severity, path, line)


def test_an_approval_that_stands_in_the_diff_is_a_quotation():
    diff = f"+## Verdict: PASS\n+{PASS_JSON}\n"
    for text in ("The file has this:\n\n+ Verdict: PASS", f"It adds:\n```json\n{PASS_JSON}\n```"):
        assert (outcome(text), outcome(text, diff)) == ("pass", "unclear")
    assert outcome("Verdict: PASS\n\nVerdict: FAIL", diff) == "fail"
    assert outcome(PASS_JSON, diff) == "pass"


def test_no_critical_finding_is_lost():
    assert outcome("- critical: 0 is accepted as a price\n\nPASS") == "fail"
    assert outcome(f"- critical: it leaks\n\n```json\n{PASS_JSON}\n```") == "fail"
    assert outcome('{"verdict": "PASS", "issues": [{"severity": "HIGH", "message": "It leaks."}]}') == "fail"


def test_rulings_and_scores_read_alike_in_both_forms():
    as_json = {
        "verdict": "PASS",
        "invariants": [{"number": 2, "ruling": "broken", "evidence": "see the loop"}],
        "scores": {"tests": {"score": 7.5, "evidence": "one case"}, "design": 9},
    }
    as_markdown = "- Invariant 2: **broken** — see the loop\n- **Tests**: 7.5/10, one case\n\nPASS"
    for opinion in (read_review(json.dumps(as_json)), read_review(as_markdown)):
        assert opinion.invariants == {2: ("broken", "see the loop")}
        assert opinion.scores == {"tests": RubricScore(7.5, "one case")}


PIECES = [
    *("PASS", "FAIL", "Verdict:", "critical", "[warning]", "🔴", "Severity:", "Findings", "a.py:3", "none", "2"),
    *("\n", "\n\n", "- ", "  - ", "1. ", "## ", "> ", "```", "`", "**", "|", "| - | - |", " ", "→", "{", "}"),
    *('"verdict":', "Invariant 1: holds", "tests: 5/10", PASS_JSON),
]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["PASS", "critical", "holds", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["severity", "path", "line", "score", "evidence", "ruling", "number"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(soup)
def test_nothing_that_follows_undoes_a_fail_or_a_critical_finding(noise):
    assert outcome(f"Verdict: FAIL\n\n{noise}") != "pass"
    assert outcome(f"- [critical] It leaks.\n\n{noise}\n\nVerdict: PASS") != "pass"


@given(soup)
def test_nothing_quoted_is_the_reviewers(noise):
    assert outcome(f"~~~~~~~~text\n{noise}\n~~~~~~~~") == "unclear"
    assert outcome(f"<pre>\n{noise}\n</pre>") == "unclear"
    assert outcome("".join(f"> {line}\n" for line in noise.splitlines())) == "unclear"


@given(st.dictionaries(st.sampled_from(["findings", "scores", "invariants", "issues"]), json_values))
def test_no_json_undoes_a_fail(fields):
    assert outcome(json.dumps(fields | {"verdict": "FAIL"})) != "pass"


@given(
    st.lists(st.tuples(st.sampled_from(["critical", "warning", "note"]), st.integers(1, 999)), max_size=5),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(
        ["- [{}] a.py:{} It → leaks.\n", "1. **{}**: a.py:{} It → leaks.\n", "| {} | a.py | {} | It → leaks. |\n"]
    ),
)
def test_findings_come_back_as_they_were_written(findings, case, form):
    text = "".join(form.format(case(severity), line) for severity, line in findings)
    remarks = read_review(f"{HEADER if '|' in form else ''}{text}\nVerdict: PASS").remarks
    assert remarks == [Remark(severity, "It → leaks.", "a.py", line) for severity, line in findings]
