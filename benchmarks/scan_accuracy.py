"""What the scan finds and misses: `python -m benchmarks.scan_accuracy [REPOSITORY]...`

Prints recall on generated keys. For each repository, it then prints the findings in its whole tree, and
those in its latest commits, each taken as a push of its own, for a reader to judge.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from agentdesk.git.run import fields, git
from agentdesk.scan import prefilter
from agentdesk.scan.outgoing import scan
from agentdesk.verdict import Finding
from benchmarks.scan_keys import KINDS, SETTINGS, generate

KEYS_PER_SETTING = 10
LATEST_COMMITS = 300


def recall() -> None:
    random = Random(2)
    kinds = {}
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        for kind in KINDS:
            for setting in SETTINGS * KEYS_PER_SETTING:
                name = f"{len(kinds)}.txt"
                kinds[name] = kind
                (repo / name).write_text(setting.format(generate(kind, random)))
        git(repo, "init")
        git(repo, "add", ".")
        git(repo, "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Keys")
        findings = _scan(repo, git(repo, "rev-parse", "HEAD"), [])
    found = {finding.message.split()[1].partition(":")[0] for finding in findings}
    missed = Counter(kind for name, kind in kinds.items() if name not in found)
    print(f"Found {len(found)} of {len(kinds)} generated keys of {len(KINDS)} kinds. Missed: {dict(missed)}")


def false_alarms(repo: Path) -> None:
    files = len(fields(git(repo, "ls-tree", "-r", "-z", "HEAD")))
    print(f"\n{repo} at {git(repo, 'rev-parse', '--short', 'HEAD')}, {files} files")
    for finding in _scan(repo, git(repo, "rev-parse", "HEAD^{tree}"), []):
        print(f"  {finding.message}")
    commits = git(repo, "rev-list", "--no-merges", "--min-parents=1", f"-{LATEST_COMMITS}", "HEAD").split()
    plain = refused = 0
    for commit in commits:
        log = subprocess.check_output(["git", "-C", repo, *prefilter.command([commit], [f"{commit}^"])])
        plain += prefilter.is_plain(log, 5, [])
        findings = _scan(repo, commit, [f"{commit}^"])
        refused += bool(findings)
        for finding in findings:
            print(f"  as a push: {finding.message}")
    print(f"  Of {len(commits)} commits, {plain} were plain and {refused} refused.")


def _scan(repo: Path, tip: str, known: list[str]) -> list[Finding]:
    return scan(repo, [tip], known, max_file_mb=5, artefacts=[], allow=[])


if __name__ == "__main__":
    recall()
    for argument in sys.argv[1:]:
        false_alarms(Path(argument).resolve())
