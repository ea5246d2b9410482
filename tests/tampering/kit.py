"""Changes that are held in memory, for the rules that need no git."""

from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.tree import parse
from agentdesk.tampering.read.sources import EditedSource


def edited(path, old, new):
    file = ChangedFile(path if old else "", path, "100644", "100644", "old", "new")
    return EditedSource(file, parse(path, old), parse(path, new))


def spelled(findings, severity="ask"):
    return "\n".join(f"{finding.kind}: {finding.message}" for finding in findings if finding.severity == severity)
