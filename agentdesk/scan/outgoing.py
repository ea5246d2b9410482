"""The full scan: every commit, message and tag that a push would send."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.objects import Objects, describe, open_objects
from agentdesk.scan import artefacts as generated
from agentdesk.scan import history, paths, secrets
from agentdesk.scan.globs import Globs, exactly
from agentdesk.scan.history import CommittedFile
from agentdesk.scan.windows import windows
from agentdesk.text import count, inert
from agentdesk.verdict import Finding, FindingKind

_COMMITS_PER_BATCH = 1000
# Git holds both sides of a diff in memory. Larger files are streamed whole instead.
_LARGEST_DIFF = 16 * paths.BYTES_PER_MB


def scan(
    repo: Path,
    tips: Sequence[str],
    known: Sequence[str],
    *,
    max_file_mb: float,
    artefacts: Sequence[str],
    allow: Sequence[str],
) -> list[Finding]:
    """Find secrets and artefacts in all that `tips` reach and `known` (arguments for rev-list) does not."""
    if not tips:
        return []
    try:
        commits, bases = history.commits(repo, tips, known)
        outgoing = set(commits)
        others = tuple(tip for tip in tips if tip not in outgoing)
        # Those may be names, and a name can move.
        read = _read.__wrapped__ if others else _read
        return list(read(repo, tuple(commits), tuple(bases), others, max_file_mb, tuple(artefacts), tuple(allow)))
    except OSError as error:
        raise Blocked(f"The push could not be scanned: {error}", "Mend that, then try again.") from None


@lru_cache(maxsize=1)
def _read(
    repo: Path,
    commits: Sequence[str],
    bases: Sequence[str],
    other_tips: Sequence[str],
    max_file_mb: float,
    artefacts: Sequence[str],
    allow: Sequence[str],
) -> list[Finding]:
    """Scan these objects. The last answer is kept, since a landing pushes the commits that it has just scanned."""
    with open_objects(repo) as objects:
        scanning = _Scan(repo, objects, bases, max_file_mb, artefacts, allow)
        for start in range(0, len(commits), _COMMITS_PER_BATCH):
            scanning.read_commits(commits[start : start + _COMMITS_PER_BATCH])
        if other_tips:
            scanning.read_tips(other_tips)
    return scanning.findings()


class _Scan:
    def __init__(
        self,
        repo: Path,
        objects: Objects,
        bases: Sequence[str],
        max_file_mb: float,
        artefacts: Sequence[str],
        allow: Sequence[str],
    ) -> None:
        self._repo = repo
        self._objects = objects
        self._bases = bases
        self._max_file_mb = max_file_mb
        self._declared = Globs(artefacts)
        self._allowed_paths = Globs(allow)
        self._allowed = set(allow)
        # Both are by kind and `allow` entry: what one entry would settle is one finding.
        self._first: dict[tuple[FindingKind, str], str] = {}
        self._times: Counter[tuple[FindingKind, str]] = Counter()

    def findings(self) -> list[Finding]:
        findings = []
        for (kind, entry), first in self._first.items():
            others = self._times[kind, entry] - 1
            more = f", and {count(others, 'more place')}" if others else ""
            hint = f"if it is meant, add {json.dumps(entry, ensure_ascii=False)} to [scan] allow"
            findings.append(Finding(kind, "refuse", inert(f"{first}{more}; {hint}").replace("\n", " ")))
        return findings

    def read_commits(self, commits: Sequence[str]) -> None:
        for commit in commits:
            self._read_message(commit, "commit message")
        changes = list(history.changes(self._repo, commits))
        sizes = self._sizes(changes)
        kept = self._judge_files(changes, sizes)
        # Patches only say which files are worth reading. Git makes no full patch of a merge.
        unpatched = {
            change.commit
            for change in changes
            if change.merged or any(sizes[blob] > _LARGEST_DIFF for blob in (change.blob, *change.before))
        }
        patched = {change.commit for change in kept} - unpatched
        triggered = history.triggered_blobs(self._repo, [commit for commit in commits if commit in patched])
        for change in kept:
            if change.commit in unpatched or change.blob in triggered:
                self._read_file(change)

    def read_tips(self, tips: Iterable[str]) -> None:
        """Scan the tags, and the trees and blobs that a ref may name without any commit."""
        targets = set()
        for tip, (kind, _) in describe(self._repo, list(tips)).items():
            if kind == "tag":
                self._read_message(tip, "tag message")
                targets.add(self._objects.target(tip))
            elif kind != "commit":
                changes = list(history.files(self._repo, tip)) if kind == "tree" else [CommittedFile(tip, tip, tip)]
                for change in self._judge_files(changes, self._sizes(changes)):
                    self._read_file(change)
        if targets:
            self.read_tips(sorted(targets))

    def _sizes(self, changes: Sequence[CommittedFile]) -> dict[str, int]:
        blobs = {blob for change in changes for blob in (change.blob, *change.before)}
        return {blob: size for blob, (_, size) in describe(self._repo, blobs).items()}

    def _judge_files(self, changes: Sequence[CommittedFile], sizes: dict[str, int]) -> list[CommittedFile]:
        """Reports the files that must not go at all, and returns those whose content matters."""
        changes = [change for change in changes if not self._allowed_paths.match(change.path)]
        artefacts = generated.find(self._repo, changes, self._bases, self._declared)
        limit = self._max_file_mb * paths.BYTES_PER_MB
        kept = []
        for change in changes:
            size, where = sizes[change.blob], f"{change.commit[:7]} {change.path}"
            if artefact := artefacts.get(change):
                self._report("artefact", artefact.glob, f"{where}: {artefact.what}")
            elif size > limit and not any(sizes[blob] > limit for blob in change.before):
                over = f"{size / paths.BYTES_PER_MB:.1f} MB, over the limit of {self._max_file_mb:g} MB"
                self._report("artefact", exactly(change.path), f"{where}: {over}")
            else:
                if size and not change.is_link and paths.is_env_file(change.path):
                    self._report("secret", exactly(change.path), f"{where}: an environment file")
                kept.append(change)
        return kept

    def _read_message(self, id_: str, name: str) -> None:
        self._report_secrets(secrets.find(windows([self._objects.message(id_)])), f"{id_[:7]} {name}")

    def _read_file(self, change: CommittedFile) -> None:
        # What a parent had is either on the remote already, or was reported with the commit that added it.
        old = {secret.fingerprint for blob in change.before for secret in self._secrets_in(blob)}
        new = (secret for secret in self._secrets_in(change.blob) if secret.fingerprint not in old)
        self._report_secrets(new, f"{change.commit[:7]} {change.path}")

    def _secrets_in(self, blob: str) -> Iterable[secrets.Secret]:
        return secrets.find(windows(self._objects.chunks(blob)))

    def _report_secrets(self, found: Iterable[secrets.Secret], where: str) -> None:
        for secret in found:
            if secret.fingerprint not in self._allowed:
                self._report("secret", secret.fingerprint, f"{where}:{secret.line}: {secret.what} {secret.masked}")

    def _report(self, kind: FindingKind, entry: str, message: str) -> None:
        self._first.setdefault((kind, entry), message)
        self._times[kind, entry] += 1
