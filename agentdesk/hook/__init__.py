"""Where the scripts in `hooks/` enter Python.

Git waits on this, so each hook imports only what its common case needs.
"""

import os
import sys


def main() -> None:
    status = run(*sys.argv[1:])
    sys.stderr.flush()
    # Tearing the interpreter down takes a tenth of a hook's time.
    os._exit(status)


def run(*argv: str) -> int:
    if token := os.environ.get("AGENTDESK_PROBE"):
        print(token, file=sys.stderr)
        return 1

    from agentdesk.fastpath import REFUSED, HookArgs

    call = HookArgs(*argv)
    if call.name != "pre-push":
        from agentdesk.hook.main_tree import observe

        return observe(call)

    from agentdesk.hook.cached import is_cleared

    stdin = os.fsdecode(sys.stdin.buffer.read())
    if is_cleared(call, stdin):
        return 0

    from agentdesk.hook.pre_push import judge

    return 0 if judge(call, stdin) else REFUSED
