PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
# One worker more than there are cores, since many tests wait on other processes.
PYTEST = "$(BIN)/pytest" -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal

# Or each worker, and each run, would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-all check bench test-agents screenshots walkthrough lock

# The desk: on the demo, or with REPO=path on your own repository.
run: $(READY)
	@if [ -n "$$REPO" ]; then cd "$(patsubst ~%,$(HOME)%,$(REPO))" && "$(BIN)/agentdesk"; else "$(BIN)/agentdesk" demo; fi

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

# What needs an outside toolchain, or takes seconds of CPU.
test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

# Both, with every variant of the tests that otherwise try a sample.
test-all: $(READY)
	EVERY_VARIANT=1 $(PYTEST) $(ARGS)

check: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: $(READY)
	"$(BIN)/python" -m benchmarks $(ARGS)

# The real agent CLIs, freshly installed, against scripted providers. Needs npm, and Linux.
test-agents: $(READY)
	tests/agents/real/run $(ARGS)

screenshots: $(READY)
	"$(BIN)/python" -m tests.desk.screenshots

# Rewrites the output in docs/walkthrough.md from a real run.
walkthrough: $(READY)
	PYTEST_NEW_SNAPSHOTS=1 "$(BIN)/pytest" -q tests/test_walkthrough.py

lock: $(READY)
	"$(BIN)/uv" pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "agentdesk needs Python 3.11 or later: set PYTHON=")'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --no-compile -r requirements.lock
	"$(BIN)/pip" install --quiet --no-deps --editable .
	touch $@
