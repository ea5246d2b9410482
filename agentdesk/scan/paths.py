"""What a path alone says about a file. The hooks' fast path imports this, so it imports nothing."""

BYTES_PER_MB = 1024 * 1024

_DEPENDENCIES = {"node_modules", "bower_components", "site-packages", ".venv", ".tox", ".nox", ".terraform"}
_BUNDLES = {".next", ".nuxt", ".svelte-kit", "CMakeFiles", "DerivedData", "htmlcov"}
_CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".parcel-cache", ".turbo"}
_COMPILED = {"pyc", "pyo", "class", "o", "rlib"}

# People also keep source in folders with these names, so what is inside has to look generated.
SHARED_NAMES = {"build", "dist", "target"}
_OUTPUT_FOLDERS = {"classes", "debug", "generated", "intermediates", "lib", "libs", "release", "static"}
_OUTPUT_ENDINGS = {"a", "bin", "dll", "dylib", "exe", "out", "so", "wasm", "css", "html", "js", "map"}
_OUTPUT_ENDINGS |= {"apk", "gz", "jar", "tgz", "war", "whl", "zip"}

_TEMPLATE_WORDS = {"ci", "default", "defaults", "dist", "example", "examples", "sample", "schema", "template"}
_OTHER_FORMATS = {"age", "enc", "gpg", "j2", "js", "md", "mjs", "py", "sops", "tmpl", "tpl", "ts", "vault"}
_PRIVATE_NAMES = {"local.env", "prod.env", "production.env", "secret.env", "secrets.env"}


def is_env_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    words = name.replace("-", ".").replace("_", ".").split(".")
    if words[:2] != ["", "env"]:
        return name in _PRIVATE_NAMES
    return _TEMPLATE_WORDS.isdisjoint(words) and words[-1] not in _OTHER_FORMATS


def artefact(path: str) -> tuple[str, str, str] | None:
    """Describe a generated file: its outermost generated folder or else itself, what that is, and a glob.

    The glob is empty unless the kind is one that turns up all over a tree.
    """
    parts = path.split("/")
    for depth, name in enumerate(parts[:-1], start=1):
        if what := _folder_kind(name, parts[: depth - 1], parts[depth:]):
            return "/".join(parts[:depth]), what, f"{name}/" if name in _CACHES else ""
    ending = _ending(parts[-1])
    return (path, "compiled code", f"*.{ending}") if ending in _COMPILED else None


def _folder_kind(name: str, above: list[str], inside: list[str]) -> str | None:
    if name in _CACHES:
        return "a cache folder"
    if name in _DEPENDENCIES or (name == "vendor" and not above):
        return "a dependency folder"
    if name == "venv" and inside[0] in ("bin", "lib", "lib64", "pyvenv.cfg"):
        return "a dependency folder"
    if name in _BUNDLES or (name in SHARED_NAMES and "src" not in above and _is_output(name, inside)):
        return "build output"
    return None


def _is_output(folder: str, inside: list[str]) -> bool:
    if folder == "dist" or inside[0].partition(".")[0].lower() in _OUTPUT_FOLDERS:
        return True
    return _ending(inside[-1]) in _OUTPUT_ENDINGS and ".conf" not in inside[-1]


def _ending(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""
