"""Reading somebody else's git command line. The hooks' fast path imports this, so it imports nothing."""

_OPTIONS_WITH_A_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_LONGEST_WORD = 64
_LONGEST_COMMAND = 100


def subcommand(words: list[str]) -> list[str]:
    """The words from the subcommand on. What comes before it can hold a credential."""
    rest = words[1:]
    while rest and rest[0].startswith("-"):
        rest = rest[2:] if rest[0] in _OPTIONS_WITH_A_VALUE else rest[1:]
    return rest or [""]


def shown(words: list[str]) -> str:
    """The command for the journal, with "…" for whatever may be a message, a script or a URL, and so a secret."""
    name, *arguments = subcommand(words)
    kept, is_text = ["git", name], False
    for word in arguments:
        if is_text or not word.startswith("-"):
            is_name = not is_text and name != "commit" and _is_name(word)
            kept.append(word if is_name else "…")
            is_text = False
        else:
            option, is_text = _option(word, "" if name == "branch" else "mx")
            kept.append(option)
    return " ".join(kept)[:_LONGEST_COMMAND]


def _is_name(word: str) -> bool:
    is_address = ":" in word and ("@" in word or "//" in word)
    return 0 < len(word) <= _LONGEST_WORD and not is_address and word.split() == [word] and "=" not in word


def _option(word: str, letters_with_text: str) -> tuple[str, bool]:
    """The option without its value, and whether the next word is its text."""
    if word.startswith("--"):
        option, equals, _ = word.partition("=")
        return (f"{option}=…", False) if equals else (option, option.startswith(("--me", "--exec", "--trailer")))
    end = next((n + 1 for n, letter in enumerate(word) if letter in letters_with_text), 0)
    return (f"{word[:end]}…", False) if 0 < end < len(word) else (word, end > 0)
