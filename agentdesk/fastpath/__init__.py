"""What the hooks' fast path shares with the full one. Git waits on these modules, so they import little."""

# The scripts tell a refusal from a crash by this exit status.
REFUSED = 77


class HookArgs:
    """The arguments that a hook script passes, from the settings that `init` wrote."""

    def __init__(self, name: str, folder: str, main_tree: str, trunk: str, *args: str) -> None:
        self.name = name
        self.folder = folder
        self.main_tree = main_tree
        self.trunk = trunk
        self.args = args
