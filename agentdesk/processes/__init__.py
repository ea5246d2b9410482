"""Starting, watching and ending processes, and the locks that keep them apart."""

MARK = "AGENTDESK_RUN"
"""The variable that holds a job's mark, in the environment of each of its processes."""
