"""The base classes of screens, whose keys make their help and their command palette."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, TypeVar

from textual import actions
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES

from agentdesk.desk.jobs import JobRunner, JobStatus
from agentdesk.desk.keys import key, key_for, shown_key
from agentdesk.desk.panes.bars import Header, JobBar
from agentdesk.desk.render.lines import Line, Tone, flow, hint, printable
from agentdesk.desk.textual_compat import forget_closed_screens
from agentdesk.desk.widgets.dialogs import Help, Option, Picker
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.project import Project

ANYWHERE = [
    key("ctrl+t", "app.next_theme", "theme", "the next theme; it is remembered", show=False),
    key("colon,ctrl+p", "palette", "commands", "every action by name, also those that do not apply now"),
    key("question_mark", "help", "help", "the keys that apply here"),
]
_NAME_CELLS = 21


class BaseScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*ANYWHERE]
    MORE_HELP: ClassVar[Mapping[str, Sequence[tuple[str, str]]]] = {
        "Moving": [("↑ ↓ j k", "a line; also the page keys, home, end and the wheel")]
    }

    FIRST_HELP: ClassVar[Mapping[str, str]] = {}
    """The keys to learn first, by name."""

    _from_palette: Callable[[], Awaitable[object]] | None = None

    @classmethod
    def key_groups(cls) -> Mapping[str, Sequence[Binding]]:
        """The screen's keys, by heading in the help."""
        raise NotImplementedError

    def applies(self, binding: Binding) -> bool:
        namespace, name, parameters = actions.parse(binding.action)
        return bool(namespace or self.check_action(name, parameters))

    def report(self, report: JobStatus) -> None:
        """Show how one of the desk's own jobs goes, if this screen starts any."""

    def action_look_again(self) -> None:
        """Restart the key delays after a dialog or another program, since a key meant for that may come twice."""

    async def on_screen_resume(self) -> None:
        forget_closed_screens()
        # First what was picked, which answers only what had been seen before the palette hid it.
        picked, self._from_palette = self._from_palette, None
        if picked:
            await picked()
        self.action_look_again()

    async def action_help(self) -> None:
        sections = {
            heading: [(shown_key(key), _help_text(key)) for key in keys if key.tooltip and self.applies(key)]
            for heading, keys in self.key_groups().items()
        }
        applying = {heading: entries for heading, entries in sections.items() if entries}
        first = [(key_for(name), does) for name, does in self.FIRST_HELP.items()]
        await self.app.push_screen(Help(applying | dict(self.MORE_HELP), first))

    async def action_palette(self) -> None:
        keys = [key for keys in self.key_groups().values() for key in keys if key.id and key.action != "palette"]
        options = [
            self._option(key.description, shown_key(key), key.tooltip, key.action, self.applies(key)) for key in keys
        ]
        for theme in sorted(set(self.app.available_themes) - set(BUILTIN_THEMES)):
            options.append(self._option(f"theme {theme}", "", "use this theme", f"app.use_theme({theme!r})", True))
        await self.app.push_screen(Picker("Commands", options))

    def _option(self, name: str, key: str, help_: str, action: str, applies: bool) -> Option:
        def pick() -> None:
            self._from_palette = partial(self.app.run_action, action, self)

        tones: tuple[Tone, Tone, Tone] = ("strong", "key", "plain") if applies else ("quiet", "quiet", "quiet")
        line: Line = tuple(zip((f"{name:{_NAME_CELLS - 1}} ", f"{key:7}", help_), tones, strict=True))
        return Option(line, pick if applies else None)


def _help_text(key: Binding) -> str:
    """A key's help, with its name unless the words hold that already."""
    return key.tooltip if key.description in key.tooltip else f"{key.description}: {key.tooltip}"


T = TypeVar("T")
_BACK = key("escape,q", "dismiss", "back", "back to the desk")


class SubScreen(BaseScreen):
    """A screen that takes the desk's place for a while: a long text, how its jobs go, and its keys."""

    AUTO_FOCUS = "#body"
    BINDINGS: ClassVar[list[BindingType]] = [_BACK]

    def __init__(self, jobs: JobRunner, heading: str, body: LineView) -> None:
        super().__init__()
        self.body, self.is_busy = body, False
        self._jobs, self._job_bar, self._keys = jobs, JobBar(), LineView(id="keys")
        body.border_title = Content(printable(heading))

    @classmethod
    def key_groups(cls) -> Mapping[str, Sequence[Binding]]:
        return {"Here": [each for each in cls.BINDINGS if isinstance(each, Binding)], "Anywhere": [*ANYWHERE, _BACK]}

    def compose(self) -> ComposeResult:
        yield from (Header(), self.body, self._job_bar, self._keys)

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.show_keys())
        self.show_keys()

    def say(self, text: str) -> None:
        self._job_bar.add(JobStatus(-1, "done", text))

    def show_keys(self) -> None:
        usable = [each for keys in self.key_groups().values() for each in keys if each.show and self.applies(each)]
        hints = [hint(shown_key(each), each.description) for each in usable if each.description]
        self._keys.draw(lambda width: flow(hints, width))

    def run_job(self, what: str, work: Callable[[], T], then: Callable[[T], object], *, is_quick: bool = False) -> None:
        """Do `work` off the interface thread, and pass its result to `then`. Quitting waits only for a quick one."""
        results: list[T] = []

        def run(_: Project) -> str:
            results.append(work())
            return ""

        def show(status: JobStatus) -> None:
            self.is_busy = status.state == "working"
            self._job_bar.add(status)
            if status.state == "done":
                then(results[0])
            self.show_keys()

        self.is_busy = True
        self._jobs.start(what, run, outlives_desk=not is_quick, show=partial(self.call_later, show))
