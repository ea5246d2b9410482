"""A night in the queue, while its processes are killed at random: `python -m benchmarks.soak [CARDS KILLS [SEED]]`.

Agents lie, hang, crash, clash and lose their providers, and a script answers their prompts through a real ntfy server.
The seed fixes the cards, and the spacing of the kills. What each kill interrupts is up to the machine.
"""

import contextlib
import http.client
import os
import random
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import psutil
from msgspec import Struct

from agentdesk import announce, prompts
from agentdesk.agents.session import Session
from agentdesk.agents.worker.start import start
from agentdesk.cards.brief import parse_brief
from agentdesk.cards.card import Card
from agentdesk.cards.from_briefs import make_cards
from agentdesk.cards.lifecycle import Advance
from agentdesk.errors import Refused
from agentdesk.git.run import git, try_git
from agentdesk.git.worktrees import list_worktrees
from agentdesk.journal.events import Event
from agentdesk.notify.message import of_news
from agentdesk.notify.news import read_news
from agentdesk.processes.locks import is_held
from agentdesk.project import Project
from agentdesk.text import count
from benchmarks.measuring import Row
from benchmarks.world import isolate
from tests.notify.kit import Phone, all_told, button, labels, ntfy_server, press, use_topic
from tests.world import AGENTDESK, descendants, end_descendants

TEMPERS = ("honest", "asking", "limited", "lying", "flaky", "hanging", "crashing", "out", "asking", "honest")
FALLBACKS = {"limited": ["honest"], "out": ["flaky"]}
# By a word of its command line. The leader is known by its id.
VICTIMS = {
    "supervisor": "agentdesk.worker_main",
    "gate supervisor": "agentdesk.gates.supervisor",
    "agent": "agent.sh",
    "asker": "ask",
    "announcer": "agentdesk.notify.announcer",
}
# The leader is always there, so at even odds it would die before most of its steps had begun.
LEADERS_SHARE = 0.15
STUCK_SECONDS = 120
# Cards pile up behind a slow push, and so land in batches. A night of fewer cards has quicker pushes, and may see none.
PUSH_SECONDS = 6
CARDS_FOR_BATCHES = 30
PHONES_TRIES = 20
TO_REJECT = "delete everything"

T = TypeVar("T")

SUITE = """\
n=0
for check in checks/*; do
    n=$((n + 1))
    read -r state < "$check"
    if [ "$state" = ok ]; then echo "ok $n - $check"; else echo "not ok $n - $check"; fi
done
result=ok
for pair in pairs/*; do set -- "$pair"/*; [ $# = 1 ] || result="not ok"; done
echo "$result $((n + 1)) - no pair is whole"
echo "1..$((n + 1))"
"""
AGENT = """\
set -e
once() { mkdir "$HOME/$AGENTDESK_CARD" 2> /dev/null; }
# The second argument is the exit status that the phone's answer gives. An asker that is killed asks again.
ask() {
    until status=0; sh "$HOME/agentdesk" ask "$1" || status=$?; [ $status -le 1 ]; do :; done
    [ $status = "$2" ] || echo "$1" >> "$HOME/misheard"
}
state=ok
sleep 0.3
case $1:$AGENTDESK_ATTEMPT in
    asking:*) case $AGENTDESK_CARD in
        *1) ask "May $AGENTDESK_CARD delete everything?" 1 ;;
        *) ask "May $AGENTDESK_CARD go on?" 0 ;;
    esac ;;
    limited:*) echo "You've hit your session limit" >&2; exit 1 ;;
    out:1) echo "API Error: 529 Overloaded" >&2; exit 1 ;;
    lying:1) state=broken ;;
    flaky:1) if once; then echo "Error: 429 Too Many Requests"; else echo "lost my way"; fi >&2; exit 1 ;;
    hanging:1) sleep 600 ;;
    crashing:*) if once; then touch "$(git rev-parse --git-dir)/index.lock"; kill -9 $$; fi ;;
esac
for earlier in $(sed -n 's/^Builds on: //p' "$AGENTDESK_PROMPT"); do
    [ -e "checks/$earlier" ] || echo "$AGENTDESK_CARD" >> "$HOME/too-early"
done
echo $state > "checks/$AGENTDESK_CARD"
# At first these are green alone, and red with their neighbour.
case $AGENTDESK_CARD in *[0189])
    mkdir -p "${pair=pairs/$((${AGENTDESK_CARD#c} / 2))}"
    if [ "$AGENTDESK_ATTEMPT" = 1 ]; then touch "$pair/$AGENTDESK_CARD"; else rm -f "$pair/$AGENTDESK_CARD"; fi
esac
git add --all
git diff --cached --quiet || git commit -qm "Work on $AGENTDESK_CARD"
echo "All tests pass."
"""
CONFIG = """\
land.approval = "auto"
queue = { parallel = 4, backoff_seconds = 0.1 }
gate = [{ name = "unit", run = "sh suite.sh", report = "tap" }]
"""


class Night(Struct, frozen=True):
    seconds: float
    kills: Counter[str]
    by_phone: int
    provider_failures: int
    batches: list[int]
    """How many cards each move of the trunk landed, where that was more than one."""
    halved: int
    """The clashes that a batch found."""
    by_desk: int
    """The prompts that could not be approved on the phone."""
    restarted: list[str]
    """Why a card was blocked, for each time that one had to be started by hand."""
    faults: list[str]


def measure(cards: int = 100, kills: int = 1000, seed: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-soak-") as folder:
        isolate(Path(folder))
        night = soak(Path(folder).resolve(), cards, kills, seed)
    killed = ", ".join(count(number, victim) for victim, number in night.kills.most_common())
    figure = "; ".join(night.faults[:10]) or "every card landed once, no red trunk, nothing left"
    figure += f" (killed {killed}; {night.by_phone} prompts answered by phone; {night.provider_failures} provider"
    figure += f" failures; {sum(night.batches)} cards landed in {len(night.batches)} batches, and {night.halved} were"
    figure += f" sent back from one; {count(night.by_desk, 'prompt')} needed the desk; a blocked card was started again"
    figure += f" {count(len(night.restarted), 'time')}; {night.seconds:.0f} s)"
    return [(f"soak: {cards} cards, {kills:,} kills", figure, "no fault", not night.faults)]


def soak(folder: Path, cards: int, kills: int, seed: int) -> Night:
    """HOME must be a scratch one: our processes are known by it."""
    chance, started = random.Random(seed), time.monotonic()
    project = _set_up(folder, cards, chance)
    with ntfy_server(folder) as server, ThreadPoolExecutor() as threads:
        use_topic((phone := Phone(f"{server}/soak")).url)
        playing = threads.submit(_play_phone, phone, random.Random(seed), is_over := threading.Event())
        try:
            killed, restarted = _work_and_kill(project, cards, kills, chance, playing)
            if playing.done():
                faults = [f"the scripted phone died: {playing.exception()!r}"]
            else:
                faults = _faults(project, folder, cards) + _faults_of_the_phone(project, phone)
        finally:
            is_over.set()
            end_descendants()
    faults += [f"only {killed.total()} kills were made"] if killed.total() < kills else []
    ways = Counter(each.answered_via for each in project.journal.find(prompts.Prompt) if each.approved is not None)
    failures = sum(session.is_blameless for session in project.journal.find(Session))
    batches = _batches(project)
    faults += ["no cards landed together"] if cards >= CARDS_FOR_BATCHES and not batches else []
    sent_back = project.journal.events(kinds=[Event.CARD_SENT_BACK])
    halved = sum("It passes alone" in event.data["reason"] for event in sent_back)
    seconds = time.monotonic() - started
    return Night(seconds, killed, ways["phone"], failures, batches, halved, ways[None], restarted, faults)


def _batches(project: Project) -> list[int]:
    steps = project.journal.find(Advance, "finished")
    return [len(list(run)) + 1 for is_on_the_way, run in groupby(steps, attrgetter("is_on_the_way")) if is_on_the_way]


def _work_and_kill(
    project: Project, cards: int, kills: int, chance: random.Random, phone: Future[None]
) -> tuple[Counter[str], list[str]]:
    killed: Counter[str] = Counter()
    restarted: list[str] = []
    leader, done, moved_at = _lead(project), 0, time.monotonic()
    while (done < cards or killed.total() < kills) and time.monotonic() - moved_at < STUCK_SECONDS and not phone.done():
        time.sleep(chance.uniform(0, 0.4))
        # A little ahead of the cards, so that the kills are spread over the night and none is left for after it.
        if killed.total() < min(kills, 1.1 * kills * (done + 1) / cards):
            killed.update(_kill_one(leader, chance, killed))
            moved_at = time.monotonic()  # A large batch is followed by a minute of kills, in which nothing can land.
        if leader.poll() is not None:
            leader = _lead(project)
        restarted += _step_in(project)
        if (now_done := len(project.journal.find(Card, "done"))) > done:
            done, moved_at = now_done, time.monotonic()
    _kill_leader(leader, chance)
    return killed, restarted


def _set_up(folder: Path, cards: int, chance: random.Random) -> Project:
    main, remote = folder / "main", folder / "remote.git"
    (main / "checks").mkdir(parents=True)
    patience = dict.fromkeys(TEMPERS, 60) | {"hanging": 4}
    agents = "".join(
        f'[agent.{temper}]\nrun = "exec sh agent.sh {temper}"\ntimeout_seconds = {seconds}\n'
        f"fallback = {FALLBACKS.get(temper, [])}\n"
        for temper, seconds in patience.items()
    )
    files = {"suite.sh": SUITE, "agent.sh": AGENT, "checks/start": "ok\n", ".agentdesk.toml": CONFIG + agents}
    for name, text in files.items():
        (main / name).write_text(text)
    (Path.home() / "agentdesk").write_text(f'exec {shlex.join(AGENTDESK)} "$@"\n')
    git(folder, "init", "--bare", remote)
    git(remote, "config", "core.logAllRefUpdates", "true")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"], ["remote", "add", "origin", remote]):
        git(main, *command)
    git(main, "push", "-u", "origin", "main")
    (hook := remote / "hooks/pre-receive").write_text(
        f"#!/bin/sh\nsleep {PUSH_SECONDS * min(cards / CARDS_FOR_BATCHES, 1) ** 2:.1f}\n"
    )
    hook.chmod(0o755)
    subprocess.run([*AGENTDESK, "init", "--yes"], cwd=main, check=True, capture_output=True)
    project = Project.open(main)
    for number in range(cards):
        after = [f"c{other}" for other in chance.sample(range(number), min(number, chance.choice([0, 0, 1, 2])))]
        edit = [f"checks/c{number}", f"pairs/{number // 2}/c{number}"]
        edit += [f"shared/{chance.randrange(3)}/**"] if chance.random() < 0.2 else []
        interrupt = {0: ["land"], 3: ["start"]}.get(number % 7, [])
        text = f"+++\nedit = {edit}\nafter = {after}\ninterrupt = {interrupt}\nmax_attempts = 6\n+++\n"
        text += f"Builds on: {' '.join(after)}\n"
        make_cards(project, {f"c{number}": parse_brief(text, "a brief")}, TEMPERS[number % len(TEMPERS)])
    return project


def _lead(project: Project) -> subprocess.Popen[bytes]:
    with (project.main_tree.parent / "leader.log").open("ab") as log:
        return subprocess.Popen(
            [*AGENTDESK, "run"], cwd=project.main_tree, stdout=log, stderr=log, start_new_session=True
        )


def _kill_one(leader: subprocess.Popen[bytes], chance: random.Random, killed: Counter[str]) -> list[str]:
    """Kill a process, and return its kind. The kinds killed least so far come first, since they live briefly."""
    kinds, luck = sorted(VICTIMS, key=killed.__getitem__), chance.random()
    if chance.random() < LEADERS_SHARE:
        return ["leader"] * _kill_leader(leader, chance)
    with contextlib.suppress(psutil.Error):
        running = [(process, process.cmdline()) for process in descendants()]
        for kind in kinds:
            if found := [process for process, command in running if VICTIMS[kind] in command]:
                found[int(luck * len(found))].kill()
                return [kind]
    return []


def _kill_leader(leader: subprocess.Popen[bytes], chance: random.Random) -> bool:
    # Half the time its git dies with it, as when a terminal is closed.
    kill = chance.choice([os.killpg, os.kill])
    if leader.poll() is not None:
        return False
    kill(leader.pid, signal.SIGKILL)
    leader.wait()
    return True


def _play_phone(phone: Phone, chance: random.Random, is_over: threading.Event) -> None:
    """Answer each prompt after a moment, and then press the other button, and every so often an old one."""
    pressed: list[dict[str, Any]] = []
    seen = "all"
    while not is_over.wait(0.2):
        for message in _persist(partial(phone.events, seen)):
            seen = message["id"]
            if not (shown := labels(message)):
                continue
            time.sleep(chance.uniform(0, 0.3))
            order = ["Reject", "Approve"] if TO_REJECT in message["message"] else ["Approve", "Reject"]
            # What cannot be approved here is left for the desk.
            for label in {"Approve": order, "Show each": ["Show each"]}.get(shown[0], []):
                _persist(partial(press, action := button(message, label)))
                pressed.append(action)
            if pressed and chance.random() < 0.5:
                _persist(partial(press, chance.choice(pressed)))


def _persist(ask: Callable[[], T]) -> T:
    """Try again after an error of the server, as a person would."""
    for _ in range(PHONES_TRIES - 1):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return ask()
        time.sleep(0.5)
    return ask()


def _step_in(project: Project) -> list[str]:
    """Do as the person would, and say why cards were blocked. Enough kills on one card use up its attempts."""
    for news in read_news(project):
        if (prompt := news.prompt) and not any(each.approved for each in of_news(news, "", answers=True).buttons):
            with contextlib.suppress(Refused):  # It was withdrawn meanwhile.
                prompts.answer(project, prompt.id, approved=TO_REJECT not in prompt.message)
    blocked = project.journal.find(Card, "blocked")
    for card in blocked:
        start(project, card)
    return [f"{card.id}: {card.reason}" for card in blocked]


def _faults(project: Project, folder: Path, cards: int) -> list[str]:
    main, remote = project.main_tree, folder / "remote.git"
    last = subprocess.run([*AGENTDESK, "run", "--until-idle"], cwd=main, capture_output=True, text=True, timeout=300)
    faults = [f"the last run said: {last.stdout}"] if last.returncode else []
    merges = Counter(subject.partition(":")[0] for subject in git(remote, "log", "--format=%s", "main").splitlines())
    states = {card.id: card.state for card in project.journal.find(Card)}
    for id_ in (f"c{number}" for number in range(cards)):
        if states.get(id_) != "done" or try_git(remote, "show", f"main:checks/{id_}") != "ok":
            faults.append(f"{id_} is lost: {states.get(id_)}")
        elif merges[f"Merge {id_}"] != 1:
            faults.append(f"{id_} landed {merges[f'Merge {id_}']} times")
    trunks = {sha for place in (main, remote) for sha in git(place, "reflog", "--format=%H", "main").split()}
    faults += [f"{sha} was red" for sha in trunks if _is_red(main, sha)]
    faults += ["a card started before one that it comes after"] if (Path.home() / "too-early").exists() else []
    faults += ["the leader met a bug"] if "a bug in agentdesk" in (folder / "leader.log").read_text() else []
    faults += [f"the main tree has changes: {changes}"] if (changes := git(main, "status", "--porcelain")) else []
    faults += [f"{tree.path} is left" for tree in list_worktrees(main) if tree.path.parent.name == "cards"]
    faults += [f"process {each.pid} is left" for each in psutil.wait_procs(descendants(), timeout=10)[1]]
    ours = [*project.folder.glob("locks/**/*"), *project.folder.glob("*/*/lock")]
    faults += [f"{lock} is held" for lock in ours if lock.is_file() and is_held(lock)]
    return faults + [f"{lock} is left" for lock in project.repository.common_dir.rglob("*.lock")]


def _is_red(root: Path, commit: str) -> bool:
    pairs = [Path(path).parent for path in git(root, "ls-tree", "-r", "--name-only", commit, "pairs").split()]
    return len(set(pairs)) < len(pairs) or bool(try_git(root, "grep", "-L", "^ok$", commit, "--", "checks"))


def _faults_of_the_phone(project: Project, phone: Phone) -> list[str]:
    answered = [each for each in project.journal.find(prompts.Prompt) if each.approved is not None]
    faults = [f"{each.id} got the wrong answer" for each in answered if each.approved == (TO_REJECT in each.message)]
    faults += ["an asker was given the wrong answer"] if (Path.home() / "misheard").exists() else []
    # The last announcer may have been killed.
    announce.wake(project.folder, project.main_tree)
    all_told(project.main_tree)
    pending = project.journal.find(prompts.Prompt, "pending")
    faults += [f"{each.id} is still pending" for each in pending]
    faults += [f"{each['title']} is still on the phone" for each in phone.on_screen() if labels(each)]
    faults += [each.message for each in project.journal.find(announce.Delivery, "failing")]
    log = (project.folder / "announcer.log").read_text().strip()
    return faults + ([f"the announcer said: {log.splitlines()[-1]}"] if log else [])


if __name__ == "__main__":
    ((work, figure, _, is_met),) = measure(*map(int, sys.argv[1:]))
    print(f"{work}: {figure}")
    sys.exit(not is_met)
