"""The `repo` fixture is a copy, and must be as good as a repository that was set up where it lies."""

import os


def test_nothing_in_a_copy_leads_back_to_its_template(repo, templates, tmp_path):
    original = os.fsencode(templates["repo"].folder)
    files = [path for path in tmp_path.rglob("*") if path.is_symlink() or path.is_file()]
    contents = {path: os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes() for path in files}

    assert [path for path, content in contents.items() if original in content] == []
    assert any(os.fsencode(tmp_path) in content for content in contents.values())


def test_doctor_finds_a_copy_sound(repo):
    assert repo.json("doctor")["verdict"] == "PASS"
