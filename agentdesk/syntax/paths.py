"""What a file's path says of it: its language, and whether it belongs to the tests."""

import posixpath
import re

_SUFFIXES = {
    "python": ".py",
    "javascript": ".js .mjs .cjs .jsx",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "kotlin": ".kt",
    "ruby": ".rb",
    "csharp": ".cs",
    "php": ".php",
    "swift": ".swift",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .h .hh .hpp",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
JAVASCRIPT = ("javascript", "typescript", "tsx")

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?(?:_[^/]*)?\.py|tests?\.[cm]?[jt]s|[^/]*(?:[._-](?:test|spec|test-d|tst)|[a-z]Tests?)\.\w+)$"
)
_TEST_SUPPORT = re.compile(
    r"(?:^|/)(?:(?:tests?|specs?|e2e|testdata|fixtures|snapshots|golden|__(?:tests|snapshots|mocks|fixtures)__)/"
    r"|conftest\.py$|(?:jest|vitest)[.-]setup\.\w+$|setupTests\.\w+$)|\.snap$",
    re.IGNORECASE,
)


def language_of(path: str) -> str | None:
    """The parser's name for the file's language, if it has one."""
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_test_side(path: str) -> bool:
    """Whether the path is a test, or a helper, fixture or snapshot."""
    return is_test_file(path) or bool(_TEST_SUPPORT.search(path))
