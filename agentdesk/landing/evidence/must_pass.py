"""A brief's `must_pass`: the tests that define "done" exist, pass, and are as the card found them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from agentdesk.cards.card import Card
from agentdesk.claims.tests import EXIT_STATUS, candidates
from agentdesk.gates.reports.cases import Case, CaseOutcome, homes_of
from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.objects import open_objects
from agentdesk.git.run import try_git
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.text import listed, one_line
from agentdesk.verdict import Finding

_Cases = Mapping[str, Sequence[Case]]
_WORD = re.compile(r"\w+")


def not_finished(root: Path, card: Card, base: str, tip: str, before: _Cases, after: _Cases) -> list[Finding]:
    """`before` and `after` are the cases of the trunk and of the merged tree, by gate."""
    if not card.brief or not card.brief.must_pass:
        return []
    cases = [case for found in after.values() for case in found if case.id != EXIT_STATUS]
    old_ids, ids = {case.id for found in before.values() for case in found}, {case.id for case in cases}
    meant = {part: _meant_by(part, old_ids, ids) for part in card.brief.must_pass}
    faults = [fault for part, tests in meant.items() for fault in _not_passing(part, tests, cases)]
    findings = [Finding("not_finished", "refuse", f"the brief's `must_pass` {fault}") for fault in faults]
    required = {test for tests in meant.values() for test in tests}
    with open_objects(root) as objects:
        blobs = Blobs(objects)
        for files in _own_changes(root, card, base, tip):
            findings += _edited(required, ids | old_ids, files, blobs)
    return list(dict.fromkeys(findings))


def _meant_by(part: str, old_ids: set[str], ids: set[str]) -> list[str]:
    """The matches on both sides. Otherwise a card could delete one, or add a closer match of its own."""
    old = candidates(part, old_ids - {EXIT_STATUS})
    # A file that the trunk cannot import is reported there under its own name, in place of its tests.
    files = gone.intersection(home for new in ids for home in homes_of(new)) if (gone := set(old) - ids) else set()
    return sorted({*candidates(part, ids), *old} - files)


def _not_passing(part: str, tests: Sequence[str], cases: Sequence[Case]) -> Iterator[str]:
    if not cases:
        yield "cannot be checked, since no gate reported its tests by name"
        return
    if not tests:
        yield f"names '{one_line(part)}', and no test that ran has that in its id"
    outcomes = {(case.id, case.outcome) for case in cases}
    groups = {
        "fails": [test for test in tests if (test, CaseOutcome.FAILED) in outcomes],
        "is skipped": [test for test in tests if (test, CaseOutcome.SKIPPED) in outcomes],
        "no longer runs": [test for test in tests if all((test, each) not in outcomes for each in CaseOutcome)],
    }
    yield from (f"names {listed(found)}, which {state}" for state, found in groups.items() if found)


def _own_changes(root: Path, card: Card, base: str, tip: str) -> Iterator[list[ChangedFile]]:
    """The card's changes to the trunk's files, and to those of the commit that it was made from."""
    files = changed_files(root, try_git(root, "merge-base", base, tip) or base, tip)
    yield files
    if card.base:
        paths = {file.path for file in files}
        yield [file for file in changed_files(root, card.base, tip) if file.path in paths]


def _edited(required: set[str], ids: set[str], files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    from agentdesk.tampering.read.sources import read_sources
    from agentdesk.tampering.suite import ChangedTests

    def finding(test: str, path: str, *, is_sure: bool = True) -> Finding:
        what = "edits it" if is_sure else "edits a test of that name"
        message = f"the brief's `must_pass` names {one_line(test)}, and the card {what} in {one_line(path)}"
        return Finding("not_finished", "refuse" if is_sure else "ask", f"{message}. Put that test back as it was")

    suite = ChangedTests(files, read_sources(files, blobs)[0])
    changed = Counter((each.path, each.old.name) for each in suite.tests if each.old and not each.is_untouched)
    namesakes = Counter((each.path, each.old.name) for each in suite.tests if each.old)
    names_in, index = defaultdict(list), _IdsByWord(ids)
    for path, name in namesakes:
        names_in[path].append(name)
    for (path, name), number in changed.items():
        longer = [other for other in names_in[path] if len(other) > len(name)]
        own = {id_ for id_ in _ids_of(path, name, index) if not any(_is_named(id_, other) for other in longer)}
        if hits := sorted(own & required):
            yield finding(hits[0], path, is_sure=number == namesakes[path, name] or own <= required)
    names = {test: test.rpartition("::")[2] for test in sorted(required)}
    for file in suite.others:
        try:
            old, new = blobs.text(file.old_blob), blobs.text(file.new_blob)
        except TooLarge:
            continue  # It is a fixture, of which `test_rewritten` asks.
        for test, name in names.items():
            if name in old and test in _ids_of(file.path, name, index) and _blocks(old, name) - _blocks(new, name):
                yield finding(test, file.path)


class _IdsByWord:
    """Finds the ids that have a name, without trying every one."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids

    @cached_property
    def _holders(self) -> Mapping[str, Collection[str]]:
        holders = defaultdict(list)
        for id_ in self._ids:
            for word in set(_WORD.findall(id_)):
                holders[word].append(id_)
        return holders

    def named(self, name: str) -> list[str]:
        fewest = min((self._holders.get(word, ()) for word in _WORD.findall(name)), key=len, default=self._ids)
        return [id_ for id_ in fewest if _is_named(id_, name)]


def _ids_of(path: str, name: str, ids: _IdsByWord) -> list[str]:
    """The ids under which a test in this file is reported. Where some name the file, the others are namesakes."""
    named = ids.named(name)
    parts = PurePosixPath(path).with_suffix("").parts
    for start in range(len(parts)):
        home = re.compile(rf"(?<!\w){'[./]'.join(map(re.escape, parts[start:]))}(?!\w)")
        if in_file := [id_ for id_ in named if home.search(id_)]:
            return in_file
    return named


def _is_named(id_: str, name: str) -> bool:
    """Whether the id ends with this name, parameters and subtests aside."""
    return name in id_ and bool(re.search(rf"(?<!\w){re.escape(name)}(?:$|[\[(/])", id_))


def _blocks(source: str, name: str) -> set[str]:
    """For a language that is not parsed: each line that holds the name, with the lines indented under it."""
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in source.splitlines() if line.strip()]
    holds_name = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")

    def block(start: int) -> str:
        under = takewhile(lambda line: line[0] > lines[start][0] or line[1] == "{", lines[start + 1 :])
        return " ".join(text for _, text in [lines[start], *under])

    return {block(number) for number, (_, text) in enumerate(lines) if holds_name.search(text)}
