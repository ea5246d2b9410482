"""The line above the diff: which parts of the change can be read, which is on show, and what waits."""

from collections.abc import Callable, Iterator

from agentdesk.desk.reading.reader import Margin, ShownChange
from agentdesk.desk.render.lines import Line, flow, hint, join, spread, toned, width_of
from agentdesk.text import count


def scope_bar(
    shown: ShownChange, margin: Margin, width: int, key_for: Callable[[str], str], *, is_outdated: bool
) -> list[Line]:
    """`key_for` gives the key that one of the screen's actions has now."""
    scopes = join(_scopes(shown, key_for))
    waiting = [
        toned(f"{count(margin.unsent, 'comment')} to send", "accent") if margin.unsent else (),
        toned(count(margin.drafts, "draft"), "warning") if margin.drafts else (),
    ]
    right = join(waiting, " · ")
    fits = width_of(scopes) + width_of(right) < width
    lines = [spread(scopes, right, width)] if fits else flow([*_scopes(shown, key_for), right], width)
    if is_outdated:
        news = f"The card has changed while you read. Press {key_for('read-new')} to see how."
        lines.append(toned(news, "warning"))
    return lines


def _scopes(shown: ShownChange, key_for: Callable[[str], str]) -> Iterator[Line]:
    names = (
        ("all", "read-all", "whole change"),
        ("new", "read-new", "new since you looked" if shown.has_news else "last changed"),
        ("commit", "read-next-commit", "by commit"),
        ("resolution", "read-resolution", "resolution"),
    )
    for kind, name, words in names:
        alike = [scope for scope in shown.scopes if scope.kind == kind]
        if shown.scope in alike:
            place = f"{kind} {alike.index(shown.scope) + 1} of {len(alike)}" if len(alike) > 1 else words
            yield toned(f" {place} ", "brand")
        elif kind == "new" and shown.has_news and alike:
            yield ((key_for(name), "key"), (f" {words} ●", "warning"))
        elif alike:
            yield hint(key_for(name), words)
