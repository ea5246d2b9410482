"""When a build folder that the setup configured keeps its objects."""

import pytest

OBJECT = "build/CMakeFiles/shop.dir/src/price.c.o"
SETUP = "[worktree]\nsetup = 'mkdir build; echo 1 > build/CMakeCache.txt'\nsetup_paths = []"
BUILD = f"mkdir -p $(dirname {OBJECT}); echo >> {OBJECT}; touch -t 200101010000 {OBJECT}; . ./more.sh"


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ({}, {"src/price.c": "2"}, True),
        ({}, {"src/logo": "2"}, True),
        ({"src/price.c": 'asm(".incbin logo")'}, {"src/logo": "2"}, False),
        ({}, {"src/stdio.h": "comes first now"}, False),
        ({"more.sh": f"touch -t 203701010000 {OBJECT}"}, {"src/price.c": "2"}, False),
        ({"more.sh": "kill $$"}, {"src/price.c": "2"}, False),
        ({"more.sh": "echo 22 > build/CMakeCache.txt"}, {"src/price.c": "2"}, False),
    ],
    ids=["source", "data", "embedded", "new file", "clock set back", "killed", "configured anew"],
)
def test_an_object_outlives_only_what_the_compiler_would_notice(repo, gated, bench, before, after, is_kept):
    repo.gate(BUILD, before=SETUP)
    for files in ({"src/price.c": "1", "src/logo": "1", "more.sh": ":"} | before, after):
        repo.commit(files)
        gated()

    assert len((bench / OBJECT).read_text()) == 1 + is_kept


def test_what_a_run_left_goes_even_from_a_locked_folder_and_no_link_is_followed(repo, gated, bench, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").touch()
    litter = f"mkdir -p build/a/b; touch build/a/b/c build/made.c.o; chmod 0 build/a; ln -s {tmp_path}/mine build/link"
    repo.gate(BUILD, before=SETUP)
    for script in (litter, ":"):
        repo.commit({"more.sh": script})
        gated()

    assert sorted(path.name for path in (bench / "build").iterdir()) == ["CMakeCache.txt", "CMakeFiles"]
    assert (tmp_path / "mine/notes").exists()
