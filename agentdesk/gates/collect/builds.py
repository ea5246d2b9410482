"""The report files that Maven, Gradle and Meson leave in their build folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

_GRADLE_FILES = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}


class BuildReports:
    """Finds the reports of build tools.

    Only a tool's own places count, since a fixture that looks like a report is copied into the build too.
    """

    def __init__(self, bench: Path, tracked: Sequence[str]) -> None:
        self._bench = bench
        self._tracked = tracked
        self._committed: dict[Path, int] = {}

    def clear(self) -> None:
        """Delete the old reports, before the run.

        With its results gone, Gradle no longer calls a test task up to date.
        """
        tracked = set(self._tracked)
        for _, path in self._find():
            if path.relative_to(self._bench).as_posix() in tracked:
                self._committed[path] = path.stat().st_ctime_ns
            else:
                path.unlink()

    def written(self) -> list[tuple[str, Path]]:
        """Each file of this run, with its format."""
        return [(kind, path) for kind, path in self._find() if self._committed.get(path) != path.stat().st_ctime_ns]

    def _find(self) -> list[tuple[str, Path]]:
        found = {(kind, path) for kind, folder, glob in self._places() for path in (self._bench / folder).glob(glob)}
        return sorted(each for each in found if each[1].is_file() and each[1].resolve().is_relative_to(self._bench))

    def _places(self) -> Iterator[tuple[str, str, str]]:
        homes: dict[str, set[str]] = {}
        for file in self._tracked:
            folder, _, name = file.rpartition("/")
            homes.setdefault(name, set()).add(folder)
        for folder in homes.get("pom.xml", ()):
            yield "junit", folder, "target/surefire-reports/TEST-*.xml"
            yield "junit", folder, "target/failsafe-reports/TEST-*.xml"
        if gradle := {folder for name in _GRADLE_FILES for folder in homes.get(name, ())}:
            # A subproject needs no build file of its own.
            sources = {file.partition("/src/")[0] for file in self._tracked if "/src/" in file}
            yield from (("junit", folder, "build/test-results/**/TEST-*.xml") for folder in gradle | sources)
        meson = homes.get("meson.build", set())
        if roots := [folder for folder in meson if not folder or _parent(folder) not in meson]:
            for folder in {"", *roots}:
                yield "meson", folder, "*/meson-logs/testlog*.json"
                yield "meson", folder, "*/*/meson-logs/testlog*.json"


def _parent(folder: str) -> str:
    return "/".join(PurePosixPath(folder).parts[:-1])


def gradle_environment(env: dict[str, str]) -> dict[str, str]:
    """The variables that switch Gradle's daemon off.

    A daemon is shared between builds, and ends with whichever gate happened to start it.
    """
    return {"GRADLE_OPTS": f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()}
