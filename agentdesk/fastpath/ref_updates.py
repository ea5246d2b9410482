"""Reading the ref updates that git gives a pre-push hook."""


class Update:
    def __init__(self, ref: str, new: str, old: str) -> None:
        self.ref = ref
        self.new = new if new.strip("0") else None
        """None for a deletion."""
        self.old = old if old.strip("0") else None
        """None where the remote has no such ref yet."""

    @property
    def name(self) -> str:
        return self.ref.removeprefix("refs/heads/").removeprefix("refs/tags/")


def parse_updates(text: str) -> list[Update]:
    # From the right: the first field is whatever the person typed, spaces and all.
    rows = (line.rsplit(" ", 3) for line in text.split("\n") if line)
    return [Update(ref, new, old) for _, new, ref, old in rows]


def without_login(remote: str) -> str:
    """Take the login out of a remote. A push by URL names no remote, and the URL may hold a password."""
    scheme, slashes, rest = remote.partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path


def already_there(remote: str, updates: list[Update]) -> list[str]:
    """Arguments for rev-list that name what the remote is known to have."""
    return [*(update.old for update in updates if update.old), f"--remotes={remote}/*"]
