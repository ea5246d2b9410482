"""The commands that may run a repository's tests, found by reading its files and running none of its code."""

from agentdesk.setup.detect.project import Candidate
from agentdesk.setup.detect.proposal import Proposal, Suite, detect

__all__ = ["Candidate", "Proposal", "Suite", "detect"]
