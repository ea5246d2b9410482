import pytest

FILES = {
    ".agentdesk.toml": '[[gate]]\nname = "unit"\nrun = "make"\n[bench]\nparallel = 1\n',
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n[tool.ruff]\nignore = []\n',
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n",
    "jest.config.js": "export default { bail: 1 }\n",
    "conftest.py": "import pytest\n",
    "Makefile": "include more.mk\nFLAGS = -x\nall: lint\n\t@$(PY) ci/run.py $(FLAGS)\nclean:\n\trm -r build\n",
    "more.mk": "PY ?= python3\nlint:\n\tcd web && npm run -s lint\n",
    "justfile": "test: build\n    ./ci/all.sh\nbuild:\n    cc a.c\n",
    "web/package.json": '{"scripts": {"lint": "node lint.js", "dev": "vite"}, "jest": {"bail": 1}}',
    "web/lint.js": "check()\n",
    "ci/run.py": "run()\n",
    "ci/all.sh": '# Runs all.\nset -e\n. "$(dirname "$0")/more.sh"\n./ci/all.sh\necho "it\'s\ndone"\n',
    "ci/more.sh": "ruff check app.py\n",
    "app.py": "app()\n",
}


@pytest.mark.parametrize(
    ("run", "path", "old", "new", "found"),
    [
        ("true", ".agentdesk.toml", '"make"', '"true"', "gate.unit.run: make → true"),
        ("true", ".agentdesk.toml", "[bench]", '[scan]\nallow = ["*"]\n[bench]', "scan.allow: unset"),
        ("true", ".agentdesk.toml", "= 1", "= 2 # more", ""),
        ("true", "pyproject.toml", "-q", "-k x", "pytest.addopts: -q → -k=x"),
        ("true", "pyproject.toml", '"1"', '"2"\ndependencies = ["attrs"]', ""),
        ("true", "pyproject.toml", "[]", "['F']", ""),
        ("sh ci/all.sh", "pyproject.toml", "[]", "['F']", "ruff.ignore: unset → F"),
        ("true", "setup.cfg", "-q", "-k x", "pytest.addopts"),
        ("true", "setup.cfg", "= 1", "= 2", ""),
        ("true", "jest.config.js", "bail", "testRegex", "jest.testRegex: unset → 1"),
        ("true", "web/package.json", '"bail": 1', '"roots": ["a"]', "jest.roots"),
        ("true", "conftest.py", "\n", "\ncollect_ignore = ['a.py']\n", "collect_ignore"),
        ("true", "conftest.py", "\n", "\ndef pytest_collection_modifyitems(items): items.pop()\n", "modifyitems"),
        ("true", "conftest.py", "\n", "\ndef pytest_configure(config): config.addinivalue_line('markers', 'a')\n", ""),
        ("make -j 2", "Makefile", "-x", "-k x", "variable FLAGS in Makefile, which a gate runs"),
        ("make", "Makefile", "all: lint", "all:", "target all"),
        ("make", "Makefile", "build", "dist", ""),
        ("make", "ci/run.py", "run()", "pass", "ci/run.py, which a gate runs, changed\n- run()\n+ pass"),
        ("make lint", "ci/run.py", "run()", "pass", ""),
        ("make lint", "web/lint.js", "check()", "0", "web/lint.js"),
        ("npm --prefix=web run lint", "web/package.json", "node lint.js", "true", "script lint"),
        ("make", "web/package.json", "vite", "vite --open", ""),
        ("just test", "justfile", "cc a.c", "true", "target build"),
        ("just test", "ci/more.sh", "ruff", "true", "ci/more.sh"),
        ("CI=1 uv run python -m ci.run", "ci/run.py", "run()", "pass", "ci/run.py"),
        ("bash -ec './ci/all.sh'", "ci/all.sh", "set -e", "", "- set -e"),
        ("sh ci/all.sh", "ci/all.sh", "Runs all", "Runs everything", ""),
        ("sh ci/all.sh; sh ../outside.sh", "app.py", "app()", "main()", ""),
    ],
)
def test_only_what_judges_the_work_is_asked_about(search, run, path, old, new, found):
    assert old in FILES[path]
    findings = search(FILES, {path: FILES[path].replace(old, new)}, run=run)
    assert found in findings
    assert findings.startswith("config_changed") if found else not findings


def test_a_new_file_can_change_the_runner(search):
    assert "pytest.py, which a gate runs" in search({}, {"pytest.py": "pass"}, run="python -m pytest")
    assert "pytest.addopts: unset → -k=x" in search({}, {"pytest.ini": "[pytest]\naddopts = -k x\n"})
    config = "export default { coverageThreshold: { global: { lines: 90 } } }"
    assert "jest.config.js changed" in search({"jest.config.js": config}, {"jest.config.js": None, "old.js": config})


def test_the_edit_set_covers_both_ends_of_a_move(search):
    change = {"app.py": None, "src/café app.py": FILES["app.py"]}
    assert search(FILES, change, edit=("./src/**",)) == "outside_edit_set: 1 file changed outside ./src/**: app.py"
    assert search(FILES, change, edit=("src/", "*.py")) == ""
    assert "bad glob" in search(FILES, change, edit=("!",))
