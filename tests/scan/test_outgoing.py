import json
import os
import re
import tracemalloc

import pytest

from agentdesk.errors import Blocked
from agentdesk.scan import history, outgoing

MISSING = "1" * 40
KB = 1 / 1024


def entry(message):
    return json.loads(re.search(r'add (".*") to \[scan\] allow$', message)[1])


@pytest.mark.slow
def test_a_key_that_was_tidied_away_still_counts(project, secret):
    key = secret()
    leak = project.commit({"app.py": f"import os\nTOKEN = '{key}'\n"})
    project.commit({"app.py": "import os\n"})

    [finding] = project.scan()

    assert (finding.kind, finding.severity) == ("secret", "refuse")
    assert finding.message.startswith(f"{leak[:7]} app.py:2: GitHub token ghp_****;")
    assert key[4:12] not in finding.message
    assert project.scan(allow=[entry(finding.message)]) == []
    assert project.scan(allow=["*.py"]) == []
    assert project.scan(allow=["docs/"]) == [finding]


def test_what_the_remote_has_is_not_reported_when_edited_or_moved(project, secret):
    text = f"TOKEN = '{secret()}'\n" + "".join(f"line {number}\n" for number in range(30))
    project.commit({"old.py": text})
    project.publish()
    project.git("mv", "old.py", "new.py")
    project.commit({"new.py": text.replace("TOKEN", "KEY")})

    assert project.scan() == []


def test_a_private_key_replaced_between_unchanged_armour_lines(project, secret):
    project.commit({"id": secret("RSA key") + "\n"})
    project.publish()
    project.commit({"id": secret("RSA key") + "\n"})

    assert "id:1: private key" in project.messages()[0]


@pytest.mark.parametrize("attributes", ["", "* -diff"])
def test_a_merge_answers_only_for_what_it_adds(project, secret, attributes):
    project.commit({".gitattributes": attributes})
    project.git("branch", "side")
    theirs, ours = secret(), secret()
    project.commit({"app.py": theirs + "\n"})
    project.publish()
    project.git("switch", "-q", "side")
    project.commit({"app.py": "side\n"})
    project.git("merge", "main", check=False)
    merge = project.commit({"app.py": f"side\n{theirs}\n{ours}\n"})

    [message] = project.messages()

    assert message.startswith(f"{merge[:7]} app.py:3:")


def test_a_clean_merge_of_the_remote_is_plain(project, secret):
    project.git("branch", "side")
    project.commit({"key": secret()})
    project.publish()
    project.git("switch", "-q", "side")
    project.commit({"side.py": "side\n"})
    project.git("merge", "main")

    assert project.scan() == []
    assert project.is_plain()


def test_commit_messages(project, secret):
    project.git("commit", "--allow-empty", "-m", f"Deploy\n\nwith {secret()}")

    assert "commit message:3: GitHub token" in project.messages()[0]


def test_a_tag_of_a_tag_on_a_published_commit(project, secret):
    project.git("tag", "-m", secret(), "inner")
    project.git("tag", "-m", "Release", "outer", "inner")

    assert "tag message:1: GitHub token" in project.messages("outer")[0]


@pytest.mark.parametrize("target", ["HEAD:key", "HEAD^{tree}"])
@pytest.mark.parametrize("flags", [[], ["-m", "Release"]])
def test_a_tag_of_a_blob_or_tree(project, secret, target, flags):
    project.commit({"key": secret()})
    project.git("tag", *flags, "odd", target)

    assert "GitHub token" in project.messages("odd")[0]


@pytest.mark.parametrize("flags", [[], ["--object-format=sha256"]])
def test_a_root_commit(start, secret, flags):
    project = start(*flags)
    project.git("config", "log.showRoot", "false")
    project.commit({"key": secret()})

    assert len(project.scan(known=[])) == 1


@pytest.mark.parametrize("attribute", ["-diff", "binary", "diff", "diff=blind"])
def test_neither_config_nor_attributes_blind_it(project, secret, attribute):
    settings = {
        "color.ui": "always",
        "core.bigFileThreshold": "1",
        "diff.blind.command": "true",
        "diff.blind.textconv": "true",
        "diff.context": "0",
        "diff.external": "true",
        "diff.noprefix": "true",
        "diff.renames": "copies",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "UTF-16",
        "log.showSignature": "true",
    }
    project.commit({".gitattributes": f"* {attribute}\n"})
    project.publish()
    for name, value in settings.items():
        project.git("config", name, value)

    project.commit({"key": secret()})
    assert len(project.scan()) == 1
    project.publish()
    project.git("commit", "-q", "--allow-empty", "-m", secret())
    assert len(project.scan()) == 1
    project.publish()
    project.commit({"big": "x" * 2000})
    assert len(project.scan(max_file_mb=KB)) == 1


def test_a_replaced_commit_is_scanned_as_it_will_be_sent(project, secret):
    leak = project.commit({"key": secret()})
    project.git("replace", leak, "origin/main")

    assert len(project.scan()) == 1


def test_from_a_subfolder(project, secret):
    project.commit({"key": secret(), "docs/index.md": "Hello", "dist/app.js": "1"})
    project.git("config", "diff.relative", "true")
    project.path /= "docs"

    assert len(project.scan()) == 2


@pytest.mark.parametrize("folder", ["a b", "é", 'q"\\', "new\nline", "[x]*", "!a", "#a", "\x1b[2J", ":x"])
def test_odd_paths_are_reported_on_one_line_and_can_be_allowed(project, secret, folder):
    project.write({f"{folder}/.env": "A=1", f"{folder}/key": f"\r\n{secret()}\r\n"})
    project.git("add", ".")
    project.git("commit", "-m", "Change")

    messages = project.messages()

    assert len(messages) == 2
    assert all(message.isprintable() for message in messages)
    assert project.scan(allow=[entry(message) for message in messages]) == []


def test_binary_and_utf16_files(project, secret):
    project.commit({"a.db": b"\0\xff\x01" + secret().encode() + b"\x02", "b.txt": secret().encode("utf-16")})

    assert len(project.scan()) == 2


def test_a_submodule_is_no_blob(project):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{MISSING},library")
    project.git("commit", "-m", "Add the library")

    assert project.scan() == []


def test_every_batch_of_commits_is_read(project, secret, monkeypatch):
    monkeypatch.setattr(outgoing, "_COMMITS_PER_BATCH", 3)
    monkeypatch.setattr(history, "_PATCHES_PER_CALL", 2)
    for number in range(5):
        project.commit({f"key{number}": secret()})

    assert len(project.scan()) == 5


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [10, 20])
def test_a_large_file_is_read_to_its_end_in_bounded_memory(project, secret, megabytes):
    lines = megabytes * 1024
    project.commit({"a": "Hello", "data": ("." * 1023 + "\n") * lines + secret("AWS access key"), "z": "Bye"})
    tracemalloc.start()
    try:
        [finding] = outgoing.scan(
            project.path, [project.head()], ["origin/main"], max_file_mb=50, artefacts=[], allow=[]
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert f"data:{lines + 1}:" in finding.message
    assert peak < 8 * 1024 * 1024


def test_environment_files(project):
    refused = [".env", "api/.env.local", ".ENV.production", "prod.env"]
    passed = [".env.example", ".env.local.sample", ".env-template", ".envrc", "env.py", ".env.d.ts"]
    project.commit(dict.fromkeys(refused + passed, "A=1\n") | {"empty/.env": ""})

    findings = project.scan()

    assert {finding.message.split()[1].rstrip(":") for finding in findings} == set(refused)
    assert {finding.kind for finding in findings} == {"secret"}


def test_a_dependency_folder_is_one_finding_even_if_removed_later(project, secret):
    project.commit({f"web/node_modules/p{number}/dist/index.js": secret() for number in range(40)})
    project.git("rm", "-rq", "web")
    project.git("commit", "-m", "Tidy")

    [finding] = project.scan()

    assert finding.kind == "artefact"
    assert "39 more places" in finding.message
    assert entry(finding.message) == "web/node_modules/"
    assert project.scan(allow=["web/node_modules/"]) == []


def test_generated_files_but_not_source_in_folders_of_the_same_name(project):
    generated = ["dist/app.js", "a/build/lib/shop/cart.py", "target/debug/shop", "a/__pycache__/x.pyc"]
    generated += ["b/__pycache__/x.pyc", "Main.class", "venv/bin/python", "vendor/modules.txt"]
    source = ["build/__init__.py", "build/static/page.html", "src/target/page.html", "go/dist/main.go"]
    source += ["c/build/ci/Dockerfile", "c/target/arm/cpu.c", "Lib/venv/__init__.py", "bin/dist"]
    project.commit(dict.fromkeys(generated + source, "1"))

    entries = {entry(message) for message in project.messages()}

    assert entries == {"/dist/", "a/build/", "/target/", "__pycache__/", "*.class", "/venv/", "/vendor/"}
    assert project.scan(allow=list(entries)) == []


def test_a_folder_that_the_remote_tracks_is_a_habit_but_is_still_read(project, secret):
    project.commit({"dist/app.js": "1", "vendor/a/a.go": "1"})
    project.publish()
    project.commit({"dist/new.js": secret(), "vendor/b/b.go": "2", "web/dist/app.js": "3"})

    assert sorted(finding.kind for finding in project.scan()) == ["artefact", "secret"]


def test_declared_artefacts(project):
    project.commit({"logs/a.log": "1", "b.log": "2", "keep.log": "3"})

    [message] = project.messages(artefacts=["", "# Logs", "*.log", "!keep.log"])

    assert "1 more place" in message
    assert entry(message) == "*.log"


def test_a_file_is_refused_when_it_crosses_the_size_limit(project):
    project.commit({"data": "1\n" * 512})
    assert project.scan(max_file_mb=KB) == []
    project.publish()

    project.commit({"data": "1\n" * 512 + "2"})
    assert "over the limit" in project.messages(max_file_mb=KB)[0]
    project.publish()

    project.commit({"data": "1\n" * 512 + "3"})
    assert project.scan(max_file_mb=KB) == []


def test_known_commits_may_be_missing_here(project, secret):
    project.commit({"key": secret()})

    assert len(project.scan(known=[MISSING, project.head("origin/main")])) == 1


def test_a_missing_tip_blocks(project):
    with pytest.raises(Blocked, match="bad object"):
        project.scan(MISSING)


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_damaged_blob_blocks(project, damage):
    project.commit({"data": "".join(f"{number}\n" for number in range(5000))})
    blob = project.head("HEAD:data")
    path = project.path / ".git/objects" / blob[:2] / blob[2:]
    path.chmod(0o600)
    damage(path)
    (project.path / "data").unlink()  # Or git reads the file in the blob's place.

    with pytest.raises(Blocked, match=blob):
        project.scan()
