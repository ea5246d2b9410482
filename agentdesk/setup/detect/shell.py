"""Enough of the shell to split a script into commands, and to tell what each is for."""

import itertools
import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'|\$\([^()]*\)|\\."""
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)#[^\n]*")
_COMMAND = re.compile(rf"(?:{_QUOTED}|(?<!&)&(?!&)|(?<!\|)\|(?!\|)|[^&|;\n])+")
_STAGE = re.compile(rf"(?:{_QUOTED}|[^|])+")
_KEYWORD = re.compile(r"^(?:(?:then|else|do|time|exec|\{) +)+")
_REDIRECT = re.compile(r" +[12&]?>[>&]? *\S+")

_RUNNERS = {
    "python": r"pytest|py\.test|unittest|nose2|(?:manage\.py|django-admin|-m django) test|run_?tests\.py",
    "node": r"jest|vitest|_?mocha|ava|tape?|uvu|jasmine|qunit|borp|bnt|karma|--test|(?:bun|ng|react-scripts|vp) test",
    "cargo": r"cargo (?:\+\S+ )?(?:test|nextest run)",
    "go": r"go test|gotestsum",
    "cmake": r"ctest",
    "meson": r"meson test",
    "maven": r"mvnw? .*?(?<= )(?:test|verify)",
    "gradle": r"gradlew? .*?(?<= )(?:test|check)",
}
_ONLY_MENTIONS = re.compile(r"^(?:echo|printf|which|command|rm|cat|mkdir|cd|if)\b| (?:install|add|i|--version)(?!\S)")
# Such as `make test`, `mix test`, `./scripts/run-tests.sh` or `bundle exec rspec`.
_NAMED_FOR_TESTS = re.compile(r"(?:(?:run[-_]?)?(?:unit[-_]?)?tests?|rspec|phpunit|bats|busted|prove)(?:\.\w+)?")
_NO_TEST_PROGRAM = re.compile(
    r"test|cd|echo|ls|cp|mv|rm|mkdir|cat|chmod|touch|git|docker.*|createdb|psql|mysql|for|.*(?:lint|fmt|format|check)"
    r"|ruff|black|flake8|isort|mypy|pyright|prettier"
)
_SENDS = re.compile(
    r"""\b(?:git|docker|podman|gem|nuget|helm)\b.*\ (?:push|login)\b | \bgh\ (?:release|pr|api)\b
      | \bcurl\b.*\ (?:-[TFd]|--(?:data|form|upload)\S*|-X\ ?(?:POST|PUT))(?!\S)
      | \b(?:mvnw?|gradlew?)\b.*[\ :](?:deploy|publish|release|upload) | \brsync\b.*\S:
      | \b(?:npm|pnpm|yarn|cargo|twine|poetry)\b.*\ (?:publish|upload|deploy)(?!\S) | codecov\.io | coveralls""",
    re.VERBOSE,
)
_SENDING_WORD = re.compile(
    r"""(?:.*[-_:])?(?:deploy|publish|release|upload)(?:[-_:.].*)?
      | codecov(?:cli)? | gh-pages | np | aws | gcloud | az | kubectl | terraform | vercel | netlify | heroku
      | flyctl | ssh | scp | sudo""",
    re.VERBOSE,
)
# These describe CI's own machine and services. Here they could lead tests to somebody's real database.
_NOT_FOR_HERE = re.compile(
    r"HOST|PORT|PASS|TOKEN|SECRET|USER|UR[LI]|DSN|KEY|DATABASE|COLOR|VERSION|CACHE|COVERAGE|HOME"
    r"|^(?:PG|DB_|PIP_|UV_|TOX|POETRY|CARGO_|RUST|GIT|GO|CI$|CC$|CXX$|PATH$)"
)
_PLAIN_VALUE = re.compile(r"[\w.,:=+-][\w.,:=+/ -]*")


def commands(script: str) -> list[str]:
    """Each as it was written. A pipeline is one command."""
    code = _COMMENT.sub(lambda match: match[1] or "", script.replace("\r\n", "\n").replace("\\\n", " "))
    return [command for found in _COMMAND.findall(code) if (command := _KEYWORD.sub("", found.strip()))]


def stages(command: str) -> list[str]:
    return [stage.strip() for stage in _STAGE.findall(command)]


def alone(command: str) -> str:
    """Without the pipe or the file that takes its output."""
    return _REDIRECT.sub("", next(iter(stages(command)), ""))


def split(command: str) -> list[str]:
    try:
        return shlex.split(command.strip("()"))
    except ValueError:
        return command.split()


def words(command: str) -> list[str]:
    """From the program on."""
    return list(itertools.dropwhile(re.compile(r"\w+=|(?:env|cross-env)$").match, split(command)))


def variables_and_rest(command: str) -> tuple[str, str]:
    rest = re.sub(rf"^(?:\w+=(?:{_QUOTED}|\S)*+ +)+", "", command)
    return command.removesuffix(rest), rest


def portable_variables(env: Mapping[str, object]) -> dict[str, str]:
    """Of those that a project sets for its tests, the ones that mean the same on any machine."""
    return {
        name: value
        for name, value in env.items()
        if name.isidentifier() and not _NOT_FOR_HERE.search(name)
        if isinstance(value, str) and _PLAIN_VALUE.fullmatch(value) and "://" not in value
    }


def assignments(variables: Mapping[str, str]) -> str:
    """To go before a command."""
    return "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())


def ecosystem_of(command: str) -> str | None:
    """That of the test runner which this very command starts."""
    if _ONLY_MENTIONS.search(command := variables_and_rest(command)[1]):
        return None
    return next(
        (name for name, runner in _RUNNERS.items() if re.search(rf"(?:^|[\s/])(?:{runner})(?!\S)", command)), None
    )


def is_named_for_tests(command: str) -> bool:
    first = words(command)[:3]
    if not first or _NO_TEST_PROGRAM.fullmatch(first[0]) or _ONLY_MENTIONS.search(command):
        return False
    return first[:2] in (["make", "check"], ["just", "check"]) or any(
        _NAMED_FOR_TESTS.fullmatch(PurePosixPath(word).name) for word in first
    )


def sends(command: str) -> bool:
    """Whether it may publish, deploy or upload. A doubt costs only a candidate."""
    for stage in stages(command):
        if (first := words(stage)) and first[0] not in ("echo", "printf", "rm", "mkdir"):
            # A runner's arguments are the names of tests, such as upload/.
            leading = [word for word in first if word[:1] != "-"][: 1 if ecosystem_of(stage) else 3]
            if _SENDS.search(stage) or any(_SENDING_WORD.fullmatch(PurePosixPath(word).name) for word in leading):
                return True
    return False
