"""JUnit XML. It has no one schema, so this reads only the elements that every writer agrees on."""

from collections.abc import Iterator
from typing import BinaryIO, NoReturn
from xml.parsers import expat

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.gates.reports.excerpt import Excerpt
from agentdesk.text import one_line

_CHUNK_BYTES = 1 << 20
_MAX_DEPTH = 100
_SUITES = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
_OUTPUTS = ("system-out", "system-err")
# GoogleTest and CTest mark a test that did not run with an attribute, not an element.
_NOT_RUN = ("notrun", "disabled", "skipped")
_PYTEST_BROKE_OFF = ("collection failure", "internal error")


def parse(file: BinaryIO) -> Iterator[Case]:
    document = _Document()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = document.start
    parser.EndElementHandler = document.end
    parser.CharacterDataHandler = document.text
    parser.EntityDeclHandler = _refuse_declaration
    parser.AttlistDeclHandler = _refuse_declaration
    try:
        while chunk := file.read(_CHUNK_BYTES):
            parser.Parse(chunk)
        parser.Parse(b"", True)
    # The last two are how expat declines an encoding.
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Unreadable(f"is not well-formed XML ({error})") from None
    yield from document.cases
    if document.broke_off:
        raise Unreadable("shows that pytest could not collect or run all the tests")


def _refuse_declaration(*_: object) -> NoReturn:
    raise Unreadable("declares XML entities or defaults, which can expand without bound")


class _Element:
    """A suite or a test case that is still open."""

    def __init__(self, id: str, outcome: CaseOutcome | None) -> None:
        self.id = id
        self.outcome = outcome  # A suite has none, unless it fails outside its tests.
        self.failures: list[tuple[str, Excerpt]] = []
        self.output = Excerpt()


class _Document:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.broke_off = False
        self._tags: list[str] = []
        self._open: list[_Element] = []
        self._detail: Excerpt | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._tags and tag not in _SUITES:
            raise Unreadable(f"is not JUnit XML (it starts with <{one_line(tag, 40)}>)")
        if len(self._tags) == _MAX_DEPTH:
            raise Unreadable(f"nests more than {_MAX_DEPTH} elements deep")
        self._tags.append(tag)
        if tag == "testcase":
            outcome = CaseOutcome.SKIPPED if attributes.get("status") in _NOT_RUN else CaseOutcome.PASSED
            self._open.append(_Element(_case_id(attributes), outcome))
        elif tag in _SUITES:
            self._open.append(_Element(attributes.get("name") or "(unnamed suite)", None))
        elif tag in _FAILURES:
            summary = attributes.get("message", "")
            self.broke_off |= summary in _PYTEST_BROKE_OFF
            self._detail = Excerpt()
            self._open[-1].failures.append((summary, self._detail))
        elif tag in _OUTPUTS:
            self._detail = self._open[-1].output
        elif tag == "skipped" and self._tags[-2] == "testcase":
            self._open[-1].outcome = CaseOutcome.SKIPPED

    def text(self, text: str) -> None:
        if self._detail is not None:
            self._detail.add(text)

    def end(self, tag: str) -> None:
        self._tags.pop()
        if tag in _FAILURES or tag in _OUTPUTS:
            self._detail = None
        elif tag == "testcase" or tag in _SUITES:
            element = self._open.pop()
            if element.failures:
                self.cases.append(Case(element.id, CaseOutcome.FAILED, _message(element)))
            elif element.outcome:
                self.cases.append(Case(element.id, element.outcome))


def _case_id(attributes: dict[str, str]) -> str:
    name = attributes.get("name") or "(unnamed)"
    classname = attributes.get("classname")
    return f"{classname}::{name}" if classname else name


def _message(element: _Element) -> str:
    parts = []
    for summary, excerpt in element.failures:
        # CTest and Meson say only that a test failed. Why is in what it printed.
        detail = str(excerpt) or str(element.output)
        parts.append(detail if detail.startswith(summary) else f"{summary}\n\n{detail}")
    return str(Excerpt("\n\n".join(parts)))
