import subprocess
import sys
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentdesk.scan import prefilter
from agentdesk.scan.globs import Globs
from benchmarks.scan_keys import KINDS, generate

ORDINARY = """\
# See https://docs.python.org:443/3/ or write to someone@example.com about task-1234567890abcdef0123.
token = hf_hub_download(repo, token=os.environ["npm_config_user_agent"])
url = "ssh://git@github.com/acme/shop"
:100644 a line that looks like a change
"""


def test_ordinary_changes_are_plain(project):
    project.commit({"docs/é b.md": ORDINARY, "empty.py": "", "old.py": "1", "build/make.py": "1"}, ORDINARY[2:])
    project.git("mv", "old.py", "new.py")
    project.git("update-index", "--chmod=+x", "app.py")
    project.git("commit", "-m", ": Tidy")

    assert project.is_plain(artefacts=["*.log", "out/"])


@pytest.mark.parametrize("log", [b":000000 100644 0 1 A\ta", b":000000 100644 0 1 A\ta\n:0 A\tb\n"])
def test_output_that_stops_short_is_not_plain(log):
    assert not prefilter.is_plain(log, 5, [])


def test_it_imports_nothing_beyond_itself():
    code = "import sys; had = set(sys.modules); import agentdesk.scan.prefilter; print(*sys.modules.keys() - had)"

    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=prefilter.__file__.rsplit("/", 3)[0])

    assert {name.partition(b".")[0] for name in loaded.split()} == {b"agentdesk"}


@pytest.mark.slow
@given(
    glob=st.lists(st.sampled_from(["a", "b", "/", "*", "**", "?", "[ab]", "\\a", " ", "."]), max_size=5),
    path=st.lists(st.text("ab. ", min_size=1, max_size=2), min_size=1, max_size=3),
)
@settings(max_examples=1000)
def test_no_path_that_a_glob_matches_is_plain(glob, path):
    glob, path = "".join(glob), "/".join(path)
    log = f":000000 100644 0 1 A\t{path}\n {path} | Bin 0 -> 1 bytes\n".encode()

    assert not (Globs([glob]).match(path) and prefilter.is_plain(log, 5, [glob]))


HARMLESS = st.sampled_from([ORDINARY, "\n", "\r\n", "\0", "+", "\\n", "a", " | Bin\n", "\nindex 1..2\n"])
KEYS = st.sampled_from(KINDS).map(lambda kind: generate(kind, Random(3)))
TEXT = st.lists(HARMLESS | HARMLESS | HARMLESS | KEYS, max_size=3).map("".join)
PATHS = st.sampled_from(["a.py", "b c.py", "é.py", "d/e.py", "f | 0", ".env", "dist/a.js", "x.log"])


@pytest.mark.slow
def test_a_plain_push_has_no_findings(project):
    seen = set()

    @given(files=st.dictionaries(PATHS, TEXT, min_size=1, max_size=2), message=HARMLESS | TEXT)
    @settings(max_examples=60)
    def check(files, message):
        project.publish()
        project.write(files)
        project.git("add", ".")
        project.git("commit", "--allow-empty", "-m", "Change " + message.replace("\0", ""))
        options = {"max_file_mb": 0.001, "artefacts": ["*.log"]}
        seen.add((project.is_plain(**options), bool(project.scan(**options))))

    check()

    assert (True, True) not in seen
    assert {(True, False), (False, True)} <= seen
