import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.config.read import BadConfig, config_bytes, parse_config

GATE = '[[gate]]\nname = "unit"\nrun = """\nmake\nmake test"""\n'


def from_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def test_a_config_from_windows_reads_like_any_other():
    assert parse_config(from_windows(GATE)) == parse_config(GATE.encode())


def test_an_accent_may_be_typed_apart_from_its_letter():
    assert parse_config(GATE.replace("unit", "cafe\u0301").encode()).gate[0].name == "cafe\u0301"


@pytest.mark.parametrize("encode", [str.encode, from_windows])
@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        (f"# stal_seconds\n{GATE}stal_seconds = 1", "line 7: unknown key `stal_seconds`", "`stall_seconds`?"),
        (f"{GATE}[worktre]\n", "line 6: unknown key `worktre`", "`worktree`?"),
        (GATE.replace("gate", "Gates"), "line 1: unknown key `Gates`", "`gate`?"),
        (f"{GATE}trunk = 'dev'", "line 6: unknown key `trunk`", "top of the file"),
        (f"{GATE}setup = 'make'", "line 6: unknown key `setup`", "under [worktree]"),
        (f"{GATE}report = 'JUnit'", "line 6: `report` cannot be 'JUnit'", "`junit`?"),
        (f"{GATE}when = [\n'push',\n'lnad']", "line 6: `when` cannot be 'lnad'", "`land`?"),
        (f"{GATE}[[gate]]\nname = 'lint'", "line 6: `run` is missing", ""),
        (f"{GATE}{GATE}", "line 7: two gates have the `name` 'unit'", "Rename"),
        (f"{GATE}stall_seconds = '5'", "line 6: `stall_seconds`: expected", ""),
        (f"{GATE}timeout_seconds = nan", "line 6: `timeout_seconds`: expected", ""),
        (f"{GATE}report_files = ['a']", "line 6: `report_files` needs `report`", ""),
        (f"{GATE}[worktree]\ncopy = ['../key']", "line 7: `copy` takes paths inside", ""),
        ("[[gate]]\nname = 'unit'\nrun = ' '", "line 3: `run` is empty", ""),
        ("[gate]\nname = 'unit'", "line 1: `gate`: expected", "two brackets"),
        ("", "`gate` is missing", "gate = []"),
        ("gate = []\ntrunk = main", "line 2", ""),
        pytest.param(f"gate = {'[' * 5000}", "not valid TOML", "", id="deep"),
        pytest.param(f"gate = {'9' * 5000}", "not valid TOML", "", id="huge number"),
        pytest.param("#" * 300_000, "256 KB", "", id="long"),
    ],
)
def test_a_fault_names_its_line_and_the_nearest_key(encode, text, message, hint):
    with pytest.raises(BadConfig) as caught:
        parse_config(encode(text))
    assert message in caught.value.message
    assert hint in caught.value.hint


TABLES = st.sampled_from(["[[gate]]", "[gate]", "[worktree]", "[[worktree]]", "[bench]", "[agent.a]", "[gate.x]"])
KEYS = st.sampled_from(["gate", "name", "run", "report", "copy", "when", "parallel", "agent", '"a`b"', '""', "a.b"])
VALUES = st.sampled_from(["'a'", "''", "1", "[]", "['a']", "[1]", "{}", "{a = 1}", "[{}]", "true", "2020-01-01"])


@given(st.lists(TABLES | st.builds("{} = {}".format, KEYS, VALUES), max_size=6))
def test_any_config_is_either_read_or_explained(lines):
    try:
        config = parse_config("\n".join(lines).encode())
    except BadConfig as error:
        message, hint = error.message, error.hint
    else:
        assert len(config.gate) == len(tomllib.loads("\n".join(lines))["gate"])
        return
    assert re.match(r"\.agentdesk\.toml\b.*: \S", message)
    assert "$" not in message, "that is msgspec's way to say where"
    assert all(1 <= int(line) <= len(lines) for line in re.findall(r"line (\d+)", message))
    assert hint.endswith((".", "?"))


def test_off_the_trunk_the_trunks_committed_config_counts(plain):
    plain.commit({".agentdesk.toml": GATE})
    plain.configure("gate = []")
    assert config_bytes(plain.path, "main") == b"gate = []"
    plain.git("switch", "-qc", "other")
    assert config_bytes(plain.path, "main") == GATE.encode()
