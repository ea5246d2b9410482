"""The commands in a project's CI: GitHub Actions and its kin, GitLab and Travis."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import yaml
from msgspec.structs import replace

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import ROOT, Stated, TrackedFiles, joined
from agentdesk.setup.detect.reach import in_order
from agentdesk.text import listed

_FILES = r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml"
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_SECRET = re.compile(r"\bsecrets[.\[]|github\.token")


def stated_in_ci(project: TrackedFiles) -> list[Stated]:
    """Every command that can be read in full and is handed no secret. Which of them test is for others to say."""
    stated: list[Stated] = []
    for path in sorted(project.under(ROOT, _FILES), key=lambda path: not re.search(r"test|\bci\b", path.stem.lower())):
        try:
            # With the base loader every value is text: `on` is no boolean, 3.10 no number, and a tag builds nothing.
            document = _table(yaml.load(project.text(path), yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError) as error:
            project.notes.append(f"{path} was left out: {error}.")
            continue
        stated += _actions(project, path, document) if path.parent != ROOT else _scripts(project, path, document)
    return stated


def _actions(project: TrackedFiles, path: PurePosixPath, workflow: dict[str, Any]) -> Iterator[Stated]:
    # What runs only on a schedule or a release often tests against the live world.
    if not re.search(r"push|pull_request|workflow_call|merge_group", str(workflow.get("on", "push"))):
        return
    for job in map(_table, _table(workflow.get("jobs")).values()):
        if re.match(r"windows", str(job.get("runs-on"))) or "environment" in job:
            continue
        matrix = _first_of(_table(_table(job.get("strategy")).get("matrix")))
        folders = [_table(_table(each.get("defaults")).get("run")).get("working-directory") for each in (job, workflow)]
        for step in map(_table, _list(job.get("steps"))):
            if not isinstance(step.get("run"), str) or _SECRET.search(f"{step['run']} {step.get('env')}"):
                continue
            env = {k: _resolve(v, matrix) for each in (workflow, job, step) for k, v in _table(each.get("env")).items()}
            values = matrix | {f"env.{name}": value for name, value in env.items()}
            folder = _resolve(step.get("working-directory") or folders[0] or folders[1] or ".", values)
            found = _commands(_resolve(step["run"], values), joined(ROOT, folder), path, env)
            yield from _noting_services(project, list(found), list(_table(job.get("services"))))


def _scripts(project: TrackedFiles, path: PurePosixPath, document: dict[str, Any]) -> Iterator[Stated]:
    """Travis has one script at the top, and GitLab one for each job."""
    for job in (document, *map(_table, document.values())):
        if not {"environment", "secrets"} & set(job):
            script = "\n".join(line for line in _list(job.get("script")) if isinstance(line, str))
            env = _table(document.get("variables")) | _table(job.get("variables"))
            services = [str(_table(each).get("name", each)) for each in _list(job.get("services"))]
            yield from _noting_services(project, list(_commands(script, ROOT, path, env)), services)


def _commands(script: str, folder: PurePosixPath, path: PurePosixPath, env: dict[str, Any]) -> Iterator[Stated]:
    plain = shell.portable_variables(env)
    for stated in in_order(script, folder, str(path)):
        command = re.sub(r"\$\{?(\w+)\}?", lambda match: plain.get(match[1], match[0]), shell.alone(stated.command))
        yield replace(stated, command=shell.assignments(plain) + command)


def _noting_services(project: TrackedFiles, found: list[Stated], services: list[str]) -> list[Stated]:
    if services and any(shell.ecosystem_of(each.command) or shell.is_named_for_tests(each.command) for each in found):
        project.notes.append(
            f"In {found[0].source} the tests have {listed(services)} running. If they need that here, start it, "
            'and give the gate a probe such as: requires = "pg_isready"'
        )
    return found


def _first_of(matrix: dict[str, Any]) -> dict[str, str]:
    """One cell of the matrix. A key that only some cells have is empty in the others."""
    included = [_table(cell) for cell in _list(matrix.get("include"))]
    axes = {name: values[0] for name, values in matrix.items() if isinstance(values, list) and values}
    axes = {name: value for name, value in axes.items() if name not in ("include", "exclude")}
    cell = {name: "" for each in included for name in each} | (axes or next(iter(included), {}))
    return {f"matrix.{name}": value for name, value in cell.items() if isinstance(value, str)}


def _resolve(text: object, values: dict[str, str]) -> str:
    """An expression that is more than a name becomes an unset variable, so that its command is passed over."""
    return _EXPRESSION.sub(lambda match: values.get(match[1], "$UNKNOWN"), text) if isinstance(text, str) else ""


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
