"""Which cards come after which."""

import difflib
import graphlib
from collections.abc import Mapping, Sequence

from agentdesk.errors import Refused

After = Mapping[str, Sequence[str]]
"""For each card, those that it waits for."""


def in_order(after: After) -> list[str]:
    """Sort the ids so that each follows those that it waits for, and otherwise stays as given.

    Cycles and unknown ids are refused.
    """
    for id_, others in after.items():
        if unknown := next((other for other in others if other not in after), None):
            close = difflib.get_close_matches(unknown, list(after), n=1)
            hint = f"Did you mean {close[0]}?" if close else "Mend its `after`."
            raise Refused(f"{id_} comes after '{unknown}', and there is no such card", hint)
    sorter = graphlib.TopologicalSorter(dict.fromkeys(after, ()))
    for id_, others in after.items():
        sorter.add(id_, *others)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise Refused(f"these cards wait for each other: {cycle}", "Take one out of another's `after`.") from None


def earlier_than(id_: str, after: After) -> list[str]:
    """List every card that this one waits for, directly or not."""
    found = list(after.get(id_, ()))
    for other in found:
        found += [each for each in after.get(other, ()) if each not in found]
    return found
