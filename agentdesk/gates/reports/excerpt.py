"""A failure's message, gathered in bounded memory however much the test printed."""

from agentdesk.gates.reports.cases import MESSAGE_CHARACTERS

_GAP = "\n[…]\n"
_HALF = (MESSAGE_CHARACTERS - len(_GAP)) // 2


def is_cut(message: str) -> bool:
    return _GAP in message


class Excerpt:
    """Keeps both ends of a long message, since some runners put the cause first and others last."""

    def __init__(self, text: str = "") -> None:
        self._text = ""
        self.add(text)

    def add(self, text: str) -> None:
        self._text += text
        if len(self._text) > MESSAGE_CHARACTERS:
            self._text = self._text[:_HALF] + _GAP + self._text[-_HALF:]

    def __str__(self) -> str:
        return self._text.strip()
