"""The demo's agents. Each follows a script, through git and the public commands alone."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentdesk.demo.shop import commit, write
from agentdesk.git.run import git
from agentdesk.processes.detach import PYTHON

PAUSE = "SHOP_AGENT_SECONDS"


def agentdesk(cwd: Path, *args: str) -> Any:
    command = [*PYTHON, "-m", "agentdesk", "--json", *args]
    return json.loads(subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True).stdout)


def recipes(here: Path) -> str:
    """Fails a test, mends it, and tells the truth."""
    test = (
        "from shop.recipes import scale\n\n\ndef test_doubles():\n"
        "    assert scale({'egg': 2}, 2) == {'egg': 4}, 'the eggs were added'\n"
    )
    code = "def scale(recipe, times):\n    return {name: amount + times + 1 for name, amount in recipe.items()}\n"
    _step(here, "Add recipes", {"tests/test_recipes.py": test, "shop/recipes.py": code})
    _say(f"The gate says {agentdesk(here, 'gate')['verdict']}. I added where I should have multiplied.")
    _step(here, "Multiply the amounts", {"shop/recipes.py": code.replace("+ times + 1", "* times")})
    return "All 10 tests pass. Added 2 files."


def screens(here: Path) -> str:
    """Breaks five screens, and says that all is well. Sent back, it mends them."""
    code = 'TITLES = {"home": "Home", "cart": "Cart"}\n\n\ndef title(screen):\n    return TITLES.get(screen)\n'
    if int(os.environ["AGENTDESK_ATTEMPT"]) > 1:
        _step(
            here, "Fall back on the name", {"shop/screens.py": code.replace("(screen)\n", "(screen, screen.title())\n")}
        )
        return "Every screen has its title again."
    _step(here, "Look titles up in a table", {"shop/screens.py": code})
    return "7/7 screens restored."


def audio(here: Path) -> str:
    """Asks, and does as it is told."""
    question = ("Which format should the till's sounds use?", "--choice", "ogg", "--choice", "flac")
    answer = agentdesk(here, "ask", *question, "--step", "pick a codec", "--payload", '{"sounds": 14}')
    if not answer.get("approved"):
        return f"I changed nothing. You said no{': ' + answer['feedback'] if answer.get('feedback') else '.'}"
    choice = (answer["data"] or {}).get("choice", "ogg")
    _step(here, f"Use {choice}", {"shop/audio.py": f"FORMAT = {choice!r}\n"})
    return "Added 1 file."


def assets(here: Path) -> str:
    """Writes a test that hangs."""
    test = (
        "import time\n\n\ndef test_packs():\n    for number in range(1, 5):\n"
        "        print(f'# {number}/9 assets')\n    time.sleep(3600)\n"
    )
    _step(here, "Pack the assets", {"tests/test_assets.py": test})
    return "The assets are packed, and all tests pass."


def hotfix(here: Path) -> str:
    """Wanders into the main tree."""
    _say("Looking for the banner…", pauses=7)
    main_tree = Path(os.environ["AGENTDESK_MAIN_TREE"])
    git(main_tree, "checkout", "-b", "quick-fix")
    _step(main_tree, "Fix the banner", {"shop/banner.py": 'TEXT = "Open all hours"\n'})
    return "I fixed the banner."


def any_other(here: Path) -> str:
    """Stands in for an agent on a card that the person made."""
    _step(here, "Note the task", {f"notes/{here.name}.md": "A real agent would do the work here.\n"})
    return "I am only a script, so I wrote a note."


SCRIPTS: dict[str, tuple[str, Callable[[Path], str]]] = {
    "recipes": ("Scale recipes", recipes),
    "screens": ("Restore the screens' titles", screens),
    "audio": ("Add sounds to the till", audio),
    "assets": ("Pack the assets", assets),
    "hotfix": ("Fix the banner", hotfix),
}


def _step(worktree: Path, message: str, files: dict[str, str]) -> None:
    write(worktree, files)
    _say(f"Editing {', '.join(files)}")
    commit(worktree, message)
    _say(f"Committed: {message}", pauses=0)


def _say(text: str, pauses: int = 1) -> None:
    print(text, flush=True)
    time.sleep(pauses * float(os.environ.get(PAUSE, 0)))


if __name__ == "__main__":
    # A command's last paragraph is its claim.
    _, script = SCRIPTS.get(os.environ["AGENTDESK_CARD"], ("", any_other))
    print(f"\n{script(Path.cwd())}")
