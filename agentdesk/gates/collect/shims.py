"""Programs of ours that lead PATH, for the runners that no variable can reach."""

import os
import shlex
import shutil
from pathlib import Path

from agentdesk.processes.detach import PYTHON

# A shim takes itself off PATH, and so finds the program that the script meant. Inside another runner's test, that is
# all that it does.
_START = """#!/bin/sh
rest=:$PATH:
while case $rest in *:"$own":*) true;; *) false;; esac; do rest=${rest%%:"$own":*}:${rest#*:"$own":}; done
rest=${rest#:}
PATH=${rest%:}
[ -n "$AGENTDESK_RESULTS" ] && [ -z "$CTEST_INTERACTIVE_DEBUG_MODE$BATS_TEST_NAME$HARNESS_ACTIVE" ] &&
"""
_SHIMS = {
    "go": f"""{{ [ "$1" = test ] || {{ [ "$1" = -C ] && [ "$3" = test ]; }}; }} &&
    exec {shlex.join(PYTHON)} -m agentdesk.gates.collect.go "$@"
""",
    # A quiet run prints dots in place of names.
    "cargo": """case " $* " in " test "* | " "[+-]*" test "*)
    for word; do shift; case $word in -q | --quiet) ;; *) set -- "$@" "$word";; esac; done
esac
""",
}


def environment(env: dict[str, str]) -> dict[str, str]:
    programs = [program for program in _SHIMS if shutil.which(program, path=env.get("PATH", ""))]
    folder = Path(env["AGENTDESK_RESULTS"], "bin")
    if not programs or os.pathsep in str(folder):
        return {}
    folder.mkdir()
    start = _START.replace("\n", f"\nown={shlex.quote(str(folder))}\n", 1)
    for program in programs:
        (folder / program).write_text(f'{start}{_SHIMS[program]}exec {program} "$@"\n')
        (folder / program).chmod(0o700)
    return {"PATH": f"{folder}{os.pathsep}{env['PATH']}"}
