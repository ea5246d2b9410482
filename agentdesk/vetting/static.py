"""The checks on a brief that need no model."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from agentdesk.cards.brief import Brief
from agentdesk.git.run import try_git
from agentdesk.text import one_line
from agentdesk.verdict import Finding
from agentdesk.vetting.data_keys import DATA_SUFFIXES, missing_keys
from agentdesk.vetting.mentions import Mention, in_sentence, mentions
from agentdesk.vetting.tree import TreeAtCommit, near

MAX_NAMES = 200
_WILDCARD = re.compile(r"[*?\[]")
_STAYS = re.compile(
    r"\b(?:not|never|no|still|stays?|remains?|keeps?|continues?|unchanged|untouched|unmodified|intact|same|"
    r"pass(?:es)?|green|match(?:es)?|follows?|conforms?|according)\b|n't\b",
    re.IGNORECASE,
)
_CHANGES = re.compile(r"\b(?:add|chang|creat|delet|edit|gain|modif|register|remov|renam|updat|new\b)", re.IGNORECASE)


def check(
    brief: Brief, ground: TreeAtCommit, earlier: Sequence[Brief] = (), copied: Sequence[str] = ()
) -> list[Finding]:
    """Check a brief with no model. `earlier` are briefs that land first, and `copied` the files given to each card."""
    return list(dict.fromkeys(_Check(brief, ground, earlier, copied).findings()))


def named_paths(brief: Brief, ground: TreeAtCommit) -> list[str]:
    prose = "\n\n".join([brief.prose, *brief.invariants])
    names = [*brief.reads, *(each.name for each in mentions(prose, ground.top_level) if each.kind == "path")]
    return [path for name in names[:MAX_NAMES] for path in ground.meant_by(name.removeprefix("./")) or [name]]


class _Plan:
    """What one brief says that it will make, and where it may."""

    def __init__(self, brief: Brief, ground: TreeAtCommit) -> None:
        self.mentions = mentions(brief.prose, ground.top_level)
        self.made = {each.name.rstrip("/") for each in self.mentions if each.intent == "makes"}
        self._globs = [glob for glob in brief.edit if not _fault(glob)]
        self._spec = _compile(self._globs)

    def may_edit(self, path: str) -> bool:
        return not self._globs or self.has_in_edit(path)

    def has_in_edit(self, path: str) -> bool:
        if self._spec.match_file(path):
            return True
        # The path may be a folder, or only the end of a file's path.
        return any(f"/{path.rstrip('/')}/" in f"/{glob}/" for glob in self._globs)

    def makes(self, path: str) -> bool:
        return any(f"/{path.rstrip('/')}/" in f"/{made}/" for made in self.made)


class _Check:
    def __init__(self, brief: Brief, ground: TreeAtCommit, earlier: Sequence[Brief], copied: Sequence[str]) -> None:
        self.brief, self.ground, self.copied = brief, ground, copied
        self.plan = _Plan(brief, ground)
        self.earlier = [_Plan(each, ground) for each in earlier]

    def findings(self) -> Iterator[Finding]:
        brief, named = self.brief, self.plan.mentions
        if len(named) + len(brief.reads) + len(brief.edit) + len(brief.invariants) > MAX_NAMES:
            yield Finding("too_large", "refuse", f"it names more than {MAX_NAMES} things; cut it into smaller briefs")
            return
        for glob in brief.edit:
            yield from self._glob(glob)
        for path in brief.reads:
            yield from self._read(path.removeprefix("./"))
        for mention in named:
            if mention.kind == "path" and mention.name not in brief.reads:
                yield from self._path(mention)
        yield from self._symbols([mention for mention in named if mention.kind == "symbol"])
        yield from missing_keys(brief.prose, self._data_files())
        for invariant in brief.invariants:
            yield from self._invariant(invariant)

    def _glob(self, glob: str) -> Iterator[Finding]:
        if fault := _fault(glob):
            yield Finding("bad_glob", "refuse", f"`edit` has {one_line(glob)!r}, which {fault}")
            return
        fixed = _WILDCARD.split(glob)[0].removeprefix("./").lstrip("/")
        folder = fixed.rpartition("/")[0]
        if not folder or glob.startswith("!") or self.ground.has(folder) or self._will_exist(folder):
            return
        parent, _, name = folder.rpartition("/")
        siblings = [path.rpartition("/")[2] for path in self.ground.folders if path.rpartition("/")[0] == parent]
        if meant := near(name, siblings):
            message = f"`edit` has {glob}, and there is no {folder}/. Did you mean {PurePosixPath(parent, meant)}/?"
            yield Finding("missing_path", "refuse", message)
        else:
            yield Finding("missing_path", "note", f"`edit` has {glob}, so this card is to make {folder}/")

    def _read(self, path: str) -> Iterator[Finding]:
        if _WILDCARD.search(path) and not _fault(path) and any(_compile([path]).match_files(self.ground.files)):
            return
        if not (self.ground.has(path) or self._will_exist(path) or path in self.copied):
            yield Finding("missing_path", "refuse", f"`reads` has {self._missing(path)}")

    def _data_files(self) -> dict[str, str]:
        """The data files in `reads`, with their text. One that an earlier card may change is taken on trust."""
        reads = [path.removeprefix("./") for path in self.brief.reads if not _fault(path)]
        paths = _compile([f"/{path}" for path in reads]).match_files(self.ground.files)
        data = [path for path in map(str, paths) if path.lower().endswith(DATA_SUFFIXES)]
        if len(data) > MAX_NAMES or any(map(self._comes_first, data)):
            return {}
        return {path: "\n".join(self.ground.lines(path) or ()) for path in data}

    def _path(self, mention: Mention) -> Iterator[Finding]:
        path = mention.name
        if self.ground.meant_by(path) or self._comes_first(path) or path in self.copied:
            return
        if self.plan.makes(path):
            if "/" in path and not self.plan.may_edit(path) and not self._is_ignored(path):
                yield Finding("outside_edit_set", "refuse", f"it is to make {path}, which `edit` does not take in")
            else:
                yield from self._new_file(path)
        elif self.plan.has_in_edit(path) and mention.intent != "needs":
            yield from self._new_file(path)
        elif not self._is_ignored(path):
            yield Finding("missing_path", "refuse", f"it names {self._missing(path)}")

    def _new_file(self, path: str) -> Iterator[Finding]:
        if meant := self.ground.near_path(path):
            yield Finding("missing_path", "note", f"{path} would be a new file, though there is {meant}")

    def _symbols(self, symbols: Sequence[Mention]) -> Iterator[Finding]:
        promised = {_last(each.name) for plan in self.earlier for each in plan.mentions} | set(
            map(_last, self.plan.made)
        )
        symbols = [each for each in symbols if _last(each.name) not in promised]
        words = self.ground.words_like([_last(each.name) for each in symbols])
        for symbol in (each for each in symbols if _last(each.name) not in words):
            meant = near(_last(symbol.name), sorted(words))
            # A dotted name may well be a library's.
            is_ours = symbol.intent == "needs" and (meant or _last(symbol.name) == symbol.name)
            message = f"it names `{symbol.name}`, which is nowhere in the code{_suggestion(meant)}"
            yield Finding("missing_symbol", "refuse" if is_ours else "note", message)

    def _invariant(self, invariant: str) -> Iterator[Finding]:
        for mention in in_sentence(invariant, self.ground.top_level):
            name = mention.name
            paths = self.ground.meant_by(name) or [name]
            if mention.kind != "path" or any(map(self.plan.may_edit, paths)) or self._comes_first(name):
                continue
            if why := self._why_it_must_change(invariant, name, paths[0]):
                yield Finding(
                    "outside_edit_set",
                    "refuse",
                    f'the invariant "{one_line(invariant)}" needs a change in {paths[0]} ({why}), which `edit` does '
                    'not allow. Add the file to `edit`; or, if this holds already, say "still"',
                )

    def _why_it_must_change(self, invariant: str, name: str, path: str) -> str | None:
        rest = invariant.replace(name, "")
        if _STAYS.search(rest) or self._is_ignored(path):
            return None
        if not self.ground.has(path):
            return "it does not exist"
        if not re.search(rf"(?:^|\b(?:in|to|by|into|from|file|module) )`?{re.escape(name)}", invariant, re.IGNORECASE):
            return None  # the file is only referred to
        content = "\n".join(self.ground.lines(path) or ())
        quoted = [word.partition("(")[0] for word in re.findall(r"`([^`]+)`", rest.replace("``", ""))]
        if absent := [word for word in quoted if word not in content]:
            return f"it has no `{absent[0]}`"
        if _CHANGES.search(rest):
            return "the invariant speaks of one"
        return None if quoted else "nothing shows that it holds today"

    def _comes_first(self, path: str) -> bool:
        return any(plan.makes(path) or plan.has_in_edit(path) for plan in self.earlier)

    def _will_exist(self, path: str) -> bool:
        return self.plan.makes(path) or self._comes_first(path)

    def _is_ignored(self, path: str) -> bool:
        """Whether git ignores the path. Build output and the like is in no commit, and is not missing."""
        return try_git(self.ground.root, "check-ignore", "-q", "--", path) is not None

    def _missing(self, path: str) -> str:
        is_inside = not _fault(path) and not path.startswith("/")
        if is_inside and len(path) < 255 and (self.ground.root / path).exists():
            return f"{path}, which is in the main tree but not committed, so the card would not have it"
        return f"{one_line(path)}, which does not exist{_suggestion(self.ground.near_path(path))}"


def _compile(globs: Sequence[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", glob) for glob in globs], backend="simple")


def _fault(glob: str) -> str | None:
    if not glob.strip() or glob.startswith("#") or "\0" in glob:
        return "matches nothing"
    if {"..", ".git", "~"} & set(glob.split("/")):
        return "leads out of the worktree"
    if re.search(r"\\[\w*]", glob):
        return "has a backslash where a / belongs"
    if re.search(r"\{.*,.*\}", glob):
        return "has braces; write one glob for each choice"
    try:
        _compile([glob])
    except (ValueError, re.error):
        return "is not a glob"
    return None


def _last(symbol: str) -> str:
    return re.split(r"\.|::", symbol)[-1]


def _suggestion(meant: str | None) -> str:
    return f". Did you mean {meant}?" if meant else ""
