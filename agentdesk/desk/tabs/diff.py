"""The Diff tab: from where the worktree left the trunk to its files as they are now."""

import asyncio
from collections.abc import Hashable

from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, toned
from agentdesk.desk.tabs.painter import Painter
from agentdesk.desk.tabs.tab import Reading, ReadTab
from agentdesk.text import count


class DiffTab(ReadTab):
    LABEL = "Diff"

    def __init__(self) -> None:
        super().__init__()
        self._painter = Painter(self.document_view, self.document_view.refresh)

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self._painter.stop)

    def version(self, entry: WorktreeEntry) -> Hashable:
        # A claim or a landing brings the marks.
        return entry.reading, repr((entry.row.card, entry.row.claim))

    def read(self, entry: WorktreeEntry) -> Reading:
        # These bring the lexers, which the first paint should not wait for.
        from agentdesk.desk.tabs.patch import Patch
        from agentdesk.git.diff import read_diff
        from agentdesk.proof.marks import line_marks

        state = entry.row.worktree
        if state.missing:
            return "", "This worktree's folder is gone. To forget it, run: git worktree prune"
        if not entry.reading:
            return "", "reading…"
        if not (base := state.fork or state.head):
            return "", "This branch has no commit yet to compare with. Make one."
        diff = read_diff(state.path, base)
        if not diff.files:
            return "", "Nothing has changed here. Edits and commits show here as they are made."
        subject, last_words = f"{count(len(diff.files), 'file')} changed", BLANK
        if diff.is_cut_short:
            subject, last_words = f"{subject}, cut short", toned(f"Cut short. See: git diff {base[:8]}", "warning")
        marks = line_marks(entry.project, entry.row.card) if entry.row.card else {}
        return subject, Patch(state.path, diff.files, last_words, marks, self._painter).document()
