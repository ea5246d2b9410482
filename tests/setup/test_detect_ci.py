"""What is taken from a project's CI, and what is never run."""

import json

import pytest

from agentdesk.setup.detect import shell
from tests.setup.kit import first, package, runs, workflow


def test_only_the_test_command_is_taken_from_a_step(propose):
    script = "sudo apt install x\\n./dev test --all | tee log # all of it\\ncodecov\\nnpm publish"

    assert runs(propose(workflow(f'run: "{script}"'))) == ["./dev test --all"]


def test_the_matrix_the_environment_and_the_folder_are_filled_in(propose):
    job = "strategy: {matrix: {kind: [fast, slow]}}\n    env: {MODE: '${{ matrix.kind }}', PGHOST: db, URI: 'x://y'}"
    step = "{run: 'mix test --only $MODE', working-directory: api}"
    files = workflow(step.replace("api", "."), step, job=job) | {"api/mix.exs": ""}

    assert runs(propose(files)) == ["MODE=fast mix test --only fast"]


@pytest.mark.parametrize(
    "files",
    [
        workflow("run: mix test --token ${{ secrets.TOKEN }}"),
        workflow("{run: mix test, env: {TOKEN: '${{ secrets.TOKEN }}'}}"),
        workflow("run: mix test ${{ inputs.only }}"),
        workflow("run: mix test", job="environment: production"),
        workflow("run: mix test", job="runs-on: windows-latest"),
        workflow("run: test -f out && echo test"),
        {".github/workflows/live.yml": "on: schedule\njobs: {a: {steps: [run: mix test]}}"},
        {".github/workflows/odd.yml": "jobs: {a: [1], b: {steps: 3, strategy: {matrix: x}}, c: {steps: [run: [1]]}}"},
    ],
)
def test_a_step_that_cannot_run_here_is_passed_over(propose, files):
    assert runs(propose(files)) == []


@pytest.mark.parametrize(
    "files",
    [{".travis.yml": "script: mix test\ndeploy: {script: ./ship}"}, {".gitlab-ci.yml": "a: {script: [mix test]}"}],
)
def test_travis_and_gitlab_are_read(propose, files):
    assert runs(propose(files)) == ["mix test"]


def test_services_get_a_note(propose):
    [note] = propose(workflow("run: mix test", job="services: {postgres: {image: postgres}}")).notes

    assert "have postgres running" in note


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test: ship\n\t./check\nship:\n\ttwine upload dist/*\n"},
        {"Makefile": "SEND = scp\ntest:\n\t$(MAKE) ship\nship:\n\t$(SEND) a b\n"},
        {"Makefile": "test:\n\t./finish.sh\n", "finish.sh": "if true; then git push; fi"},
        {"justfile": "test *args: ship\n  check\nship where='a':\n  docker push shop\n"},
        {"package.json": json.dumps({"scripts": {"test": "npm run a", "a": "run-s b:*", "b:c": "npm publish"}})},
        {"package.json": package(scripts={"test": "pnpm run /^all:/", "all:a": "npm publish"})},
        {"package.json": package(scripts={"test": "pnpm run '/(?<name>all)/'", "all": "npm publish"})},
        {"package.json": package("pnpm -r test"), "tests/a/package.json": package("semantic-release")},
    ],
)
def test_a_command_that_leads_to_publishing_is_never_a_candidate(propose, files):
    proposal = propose(files)

    assert runs(proposal) == []
    assert "may publish" in proposal.notes[0]


def test_the_tests_are_taken_out_of_a_script_that_uploads(propose):
    scripts = {"test": "tsc && mocha", "posttest": "cat lcov.info | coveralls"}

    assert first(propose({"package.json": package(scripts=scripts)})).run == "CI=true npm exec -c 'tsc && mocha'"


@pytest.mark.parametrize(
    "command",
    ["pytest upload/", "cargo test --release", "cmake --build . --config Release", "echo deploy", "curl -O a"],
)
def test_a_harmless_command_is_not_taken_for_publishing(command):
    assert not shell.sends(command)
