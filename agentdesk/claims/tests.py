"""Naming tests: by any unique part of an id, and in messages."""

from collections.abc import Collection

from agentdesk.errors import WrongUsage
from agentdesk.text import listed, one_line

# The one case of a gate that writes no report.
EXIT_STATUS = "(exit status)"


def match_test(part: str, ids: Collection[str]) -> str:
    matches = candidates(part, ids)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise WrongUsage(
            f"'{one_line(part)}' is part of {len(matches)} tests: {listed(matches)}", "Give more of the id."
        )
    hint = f"Give part of one of: {listed(sorted(set(ids)))}" if ids else "List the failing tests with: agentdesk gate"
    raise WrongUsage(f"no test has '{one_line(part)}' in its id", hint)


def candidates(part: str, ids: Collection[str]) -> list[str]:
    """The closest matches: the whole id, else a whole name, else any part."""
    if part in ids:
        return [part]
    # pytest prints tests/test_cart.py::TestSum::test_one, and reports tests.test_cart.TestSum::test_one.
    path, is_node_id, inside = part.partition(".py::")
    *classes, name = inside.split("::")
    reported = ".".join([*path.split("/"), *classes]) + f"::{name}" if is_node_id else part
    if part.endswith(".py"):
        reported = part.removesuffix(".py").replace("/", ".")
    holding = sorted({id_ for id_ in ids if part in id_ or reported in id_}) if part else []
    return [id_ for id_ in holding if id_ == reported or id_.endswith((f"::{part}", f".{reported}"))] or holding
