"""Whether a test reaches the project at all, or only its own mocks and copies. Python and JavaScript."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agentdesk.syntax.bindings import ASSIGNMENTS, bindings, parameters, resolved, target_of, value_of
from agentdesk.syntax.expressions import CALLS, MEMBERS, arguments, called, dotted, literal, variables
from agentdesk.syntax.outline import FUNCTIONS
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.tests import ParsedTests, Test

# Nothing that these do can lead to the project. What reads a file or starts a process could.
_SELF_CONTAINED_MODULES = re.compile(
    r"(?:pytest|unittest|mock|math|re|json|decimal|fractions|itertools|functools|collections|string|typing|types"
    r"|dataclasses|datetime|operator|statistics|asyncio|(?:node:)?(?:test|assert)|vitest|@jest/globals|chai|sinon"
    r"|tape|tap|ava|mocha|expect)(?:[./].*)?"
)
_SELF_CONTAINED_NAMES = re.compile(
    r"abs|all|any|bool|bytes|dict|divmod|enumerate|filter|float|format|int|isinstance|len|list|map|max|min|pow|print"
    r"|range|repr|reversed|round|set|sorted|str|sum|tuple|zip|(?:Value|Type|Key|Range)?Error|Exception|monkeypatch"
    r"|mocker|test|it|expect|assert|jest|vi|t|console|Math|JSON|Number|String|Array|Object|Promise|Set|Map|parse\w+"
)
_UNITTESTS_OWN = re.compile(r"assert(?:Not|Almost|List|Dict)?(?:Equal|True|False|Is\w*|In|Raises\w*|Greater|Less)")
_PATCHES = re.compile(r"(?:\w+\.)*(?:patch(?:\.object)?|monkeypatch\.setattr|spyOn|stub|mock\.method)")
_MAKES_MOCK = re.compile(r"Mock\b|\b(?:jest|vi|mock)\.fn\b|\bsinon\.")

_Member = tuple[str, str]
"""The names of an owner and of a member of it."""


class ProjectReach:
    """Follows the names in a file's tests, to see where they lead."""

    def __init__(self, file: ParsedTests, shared: Sequence[Node]) -> None:
        """`shared` is the code of other files that runs before every test."""
        self._file = file
        self._support = [
            piece for piece in (*file.pieces, *shared) if re.search(r"patch|spy|stub|[mM]ock|=", piece.text)
        ]
        self._patches = {piece: found for piece in self._support if (found := dict(_patches(piece)))}
        self._defined = {name for piece in file.pieces for name in bindings(piece)}
        self._mocked_modules = {module for piece in file.pieces for module in _mocked_modules(piece)}

    def instead(self, test: Test) -> str | None:
        """What a test does instead of running the project, if it never reaches it."""
        if "" in self._file.imports:  # What is imported only for its effects may change anything.
            return None
        patches = dict(_patches(test.node))
        for piece, found in self._patches.items():
            patches |= found if _runs_before(piece, test) else {}
        is_mocked = False
        waiting, seen = [test.node], set()
        while waiting:
            node = waiting.pop()
            if node.find({"import"}):  # As in `await import(…)`.
                return None
            is_mocked |= bool(_MAKES_MOCK.search(node.text))
            local = _own_names(node, test)
            for variable in variables(node):
                name = variable.text
                if any(patch.holds(variable) for patch in patches) or name in seen:
                    continue
                if self._is_mock(variable, set(patches.values()), test):
                    is_mocked = True
                elif name in self._defined and name not in local:
                    seen.add(name)
                    waiting += [piece for piece in self._file.pieces if any(v.text == name for v in variables(piece))]
                elif not self._is_self_contained(variable, local):
                    return None
        return "checks only its own mock" if is_mocked else "runs none of the project's code"

    def _is_self_contained(self, variable: Node, local: set[str]) -> bool:
        name, parent = variable.text, variable.parent
        if name in ("self", "this"):
            return not (parent and parent.kind in MEMBERS) or bool(_UNITTESTS_OWN.fullmatch(called(parent)))
        if name in self._file.imports and name not in local:
            return bool(_SELF_CONTAINED_MODULES.fullmatch(self._file.imports[name]))
        return name in local or bool(_SELF_CONTAINED_NAMES.fullmatch(name))

    def _is_mock(self, variable: Node, replaced: set[_Member], test: Test) -> bool:
        """Whether this use of a variable leads straight to what was replaced, or only builds its owner."""
        name, module = variable.text, self._file.imports.get(variable.text, "")
        if module in self._mocked_modules or not replaced:
            return module in self._mocked_modules
        chain = variable
        while chain.parent and chain.parent.kind in MEMBERS | CALLS and chain.parent.parts[0] is chain:
            chain = chain.parent
        if replaced.intersection(pairwise(dotted(chain))):
            return True
        uses = list(_members_used_on(variable, test))
        if dotted(chain) == [name] and uses and all({use, (name, use[1])} & replaced for use in uses):
            return True
        # A name that was imported before the patch is the real thing, unless the patch is of the test's own module.
        is_late = re.search(rf"import .*\b{re.escape(name)}\b", test.node.text)
        owners = [owner for owner, member in replaced if member == name]
        return any(owner.startswith(("test", "__name__")) or (is_late and module.endswith(owner)) for owner in owners)


def _own_names(node: Node, test: Test) -> set[str]:
    """The names that a piece of code binds for itself. A fixture that it asks for is not one of them."""
    functions = [each for each in (node, *node.find(FUNCTIONS)) if each.kind in FUNCTIONS]
    names = {*bindings(node), *(name for function in functions for name in parameters(function))}
    if node is test.node and test.function:
        marks = " ".join(mark.text for mark in test.head)
        asked = parameters(test.function)
        # Each patch among the decorators passes its mock, ahead of any fixture.
        given = {name for name in asked if re.search(rf"\b{name}\b", marks)} | set(asked[: marks.count("patch")])
        return names - set(parameters(test.function)) | given
    is_fixture = functions and "fixture" in node.text.partition("\n")[0]
    return names - set(parameters(functions[0])) if is_fixture else names


def _runs_before(piece: Node, test: Test) -> bool:
    is_function = piece.kind in ("decorated_definition", "function_definition", "function_declaration")
    is_asked_for = test.function and set(parameters(test.function)) & bindings(piece).keys()
    return not is_function or "autouse" in piece.text or bool(is_asked_for)


def _members_used_on(maker: Node, test: Test) -> Iterator[_Member]:
    """The methods that a test calls on a variable whose value was made with this name."""
    known = bindings(test.node)
    for call in test.node.find(CALLS):
        if call.parts[0].kind in MEMBERS and resolved(owner := call.parts[0].parts[0], known).holds(maker):
            yield owner.text, called(call)


def _patches(scope: Node) -> Iterator[tuple[Node, _Member]]:
    """Each call or assignment that replaces a member."""
    for node in scope.find(CALLS | ASSIGNMENTS):
        if node.kind in ASSIGNMENTS:
            target, value = target_of(node), value_of(node)
            is_fake = value and (value.kind in FUNCTIONS or _MAKES_MOCK.search(value.text))
            if is_fake and target and target.kind in MEMBERS and len(names := dotted(target)) > 1:
                yield node, (names[-2], names[-1])
        elif _PATCHES.fullmatch(name := ".".join(dotted(node))) and (given := arguments(node)):
            # A spy lets the call through, unless it is told what to do.
            is_told = node.parent and re.search(r"\)\s*\.mock(?:Re|Impl)", node.parent.text)
            is_spy = (name.endswith("spyOn") and not is_told) or (name.endswith("method") and len(given) < 3)
            words = [word for each in given[: 1 if literal(given[0]) else 2] for word in re.findall(r"\w+", each.text)]
            if len(words) > 1 and not is_spy and "wraps" not in node.text:
                yield node, (words[-2], words[-1])


def _mocked_modules(piece: Node) -> Iterator[str]:
    is_whole = not re.search(r"requireActual|importActual|importOriginal|spy", piece.text)
    if is_whole and (module := re.match(r"""(?:jest|vi)\.mock\(\s*['"](.+?)['"]""", piece.text)):
        yield module[1]
