import pytest

from tests.landing.scenes import finished

# A check says "ok", "unless FILE", "needs FILE" or "flaky". One that has a namesake in hide/ is not run.
SUITE = """\
echo >> "{notes}/runs"
run=$(grep -c "" "{notes}/runs")
[ ! -e "{notes}/during-$run" ] || sh "{notes}/during-$run" >&2
n=0
for check in checks/*; do
    [ ! -e "hide/${{check#checks/}}" ] || continue
    n=$((n + 1))
    read -r how file < "$check"
    case $how in
        unless) [ ! -e "$file" ] ;;
        needs) [ -e "$file" ] ;;
        flaky) [ ! -e "{notes}/flake-$run" ] ;;
        *) [ "$how" = ok ] ;;
    esac && result=ok || result="not ok"
    echo "$result $n - ${{check#checks/}}"
done
echo "1..$n"
"""


class Shop:
    """A project whose suite counts its runs."""

    def __init__(self, repo, notes):
        self.repo, self.notes, self.cards = repo, notes, {}
        notes.mkdir()
        repo.commit({"suite.sh": SUITE.format(notes=notes), "checks/moody": "flaky"})
        repo.git("push", "-q")
        repo.remote.git("config", "core.logAllRefUpdates", "true")
        self.start = repo.head()

    def gated(self, **cards):
        for id_, files in cards.items():
            self.cards[id_] = finished(self.repo, id_, files or {f"checks/{id_}": "ok"})
            self.cards[id_].json("gate")
        self.count_afresh()
        return list(cards)

    def count_afresh(self):
        (self.notes / "runs").write_text("")

    @property
    def runs(self):
        return (self.notes / "runs").read_text().count("\n")

    def during(self, run, script):
        (self.notes / f"during-{run}").write_text(script)

    def flake(self, run):
        (self.notes / f"flake-{run}").touch()

    def landed(self):
        subjects = self.repo.remote.git("log", "--first-parent", "--reverse", "--format=%s", f"{self.start}..main")
        return [line.split()[1].rstrip(":") for line in subjects.stdout.splitlines() if line.startswith("Merge ")]

    def moves(self):
        """How often agentdesk moved the trunk."""
        return self.repo.git("reflog", "--format=%gs", "main").stdout.count("agentdesk")


@pytest.fixture
def shop(repo, tmp_path):
    return Shop(repo, tmp_path / "notes")
