"""A pytest plugin for CI, `-p tests.skips`: the run fails if a test skips for a reason that is not on the list."""

from fnmatch import fnmatchcase

import pytest

LIST = ".ci/allowed-skips"


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput"):
        return
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    allowed = (config.rootpath / LIST).read_text().splitlines()
    skips = {
        f"{report.nodeid.partition('::')[0]}: {report.longrepr[2].removeprefix('Skipped: ')}"
        for report in reporter.stats.get("skipped", [])
    }
    if unlisted := sorted(skip for skip in skips if not any(fnmatchcase(skip, line) for line in allowed)):
        reporter.write_line(f"\n\nThese skips are not in {LIST}:\n" + "\n".join(unlisted), red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
