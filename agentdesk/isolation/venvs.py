"""The person's Python environments, which cards and benches borrow, and the hook that we keep in them."""

import contextlib
import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlparse

from agentdesk.isolation.checkouts import PRIVATE_FOLDER, is_python_environment

REDIRECT_FOLDER = Path(__file__).with_name("python")
_MODULE = "_agentdesk_redirect"
# They make environments for their own use, afresh in each checkout.
_RUNNERS = (".tox", ".nox")


def borrowed_environments(main_tree: Path, env: Mapping[str, str]) -> list[Path]:
    """List the Python environments that are in the main tree or on PATH."""
    inside = (marker.parent for depth in ("*", "*/*") for marker in main_tree.glob(f"{depth}/pyvenv.cfg"))
    on_path = (Path(folder).parent for folder in env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder))
    found = dict.fromkeys(Path(os.path.realpath(folder)) for folder in (*inside, *on_path))
    return [
        folder
        for folder in found
        if is_python_environment(folder) and PRIVATE_FOLDER not in folder.parts and folder.parent.name not in _RUNNERS
    ]


def sites(environment: Path) -> list[Path]:
    # Conda has a second name for each.
    return sorted({site.resolve() for site in environment.glob("lib/*/site-packages")})


def local_installs(environment: Path) -> Iterator[tuple[Path, Path, bool]]:
    """Yield each locally installed package's .dist-info and source, and whether it is editable."""
    for record in (record for site in sites(environment) for record in site.glob("*.dist-info/direct_url.json")):
        with contextlib.suppress(OSError, ValueError):
            origin = json.loads(record.read_bytes())
            if (url := urlparse(origin.get("url", ""))).scheme == "file":
                is_editable = bool(origin.get("dir_info", {}).get("editable"))
                yield record.parent, Path(unquote(url.path)).resolve(), is_editable


def is_tied_to(environment: Path, main_tree: Path) -> bool:
    """Whether it imports from the main tree, by an editable install or a .pth file of the person's."""
    files = (file for site in sites(environment) for file in site.glob("*.pth") if file.is_file())
    lines = (line for file in files for line in os.fsdecode(file.read_bytes()).splitlines() if os.path.isabs(line))
    editable = (str(source) for _, source, is_editable in local_installs(environment) if is_editable)
    return any(Path(os.path.realpath(source)).is_relative_to(main_tree) for source in (*lines, *editable))


def hook_environments(main_tree: Path, env: Mapping[str, str]) -> dict[Path, OSError | None]:
    """Put the hook where it is missing or outdated. Returns those environments, each with why it refused, if it did."""
    outcomes: dict[Path, OSError | None] = {}
    for environment in unhooked_environments(main_tree, env):
        outcomes[environment] = None
        try:
            for path, content in _hook_files(environment, main_tree).items():
                _replace(path, content)
        except OSError as error:
            outcomes[environment] = error
    return outcomes


def unhooked_environments(main_tree: Path, env: Mapping[str, str]) -> list[Path]:
    def is_hooked(environment: Path) -> bool:
        files = _hook_files(environment, main_tree).items()
        return all(path.is_file() and path.read_bytes() == content for path, content in files)

    environments = borrowed_environments(main_tree, env)
    return [each for each in environments if is_tied_to(each, main_tree) and not is_hooked(each)]


def unhook_environments(main_tree: Path, env: Mapping[str, str]) -> list[Path]:
    """Remove our hook from the borrowed environments, and return those that had it."""
    unhooked = []
    for environment in borrowed_environments(main_tree, env):
        for site in (site for site in sites(environment) if (site / _pth_name(main_tree)).exists()):
            (site / _pth_name(main_tree)).unlink()
            unhooked.append(environment)
            # Another repository may have its own hook here.
            if not any(site.glob("zz-agentdesk-*.pth")):
                for path in (*site.glob(f"{_MODULE}.py"), *site.glob(f"__pycache__/{_MODULE}.*")):
                    path.unlink()
    return unhooked


def _pth_name(main_tree: Path) -> str:
    """The name of our .pth file.

    Python reads these files in order of name, and ours must follow those of the editable installs.
    """
    return f"zz-agentdesk-{hashlib.sha256(bytes(main_tree)).hexdigest()[:8]}.pth"


def _hook_files(environment: Path, main_tree: Path) -> dict[Path, bytes]:
    module = (REDIRECT_FOLDER / f"{_MODULE}.py").read_bytes()
    line = f"import {_MODULE}; {_MODULE}.start({str(main_tree)!a})\n".encode()
    files = {f"{_MODULE}.py": module, _pth_name(main_tree): line}
    return {site / name: content for site in sites(environment) for name, content in files.items()}


def _replace(path: Path, content: bytes) -> None:
    """Replace a file whole, since an interpreter may be starting, and the old file may be a hard link."""
    draft = path.with_name(f".agentdesk-{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
