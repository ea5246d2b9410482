import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.cards.brief import Brief, read_brief
from agentdesk.errors import WrongUsage
from agentdesk.vetting.static import check
from agentdesk.vetting.tree import TreeAtCommit
from tests.world import Repo

FILES = {
    "src/prices.py": "TAX_RATE = 0.2\ndef compute_total(): ...\n",
    "src/registry.py": "ITEMS = []\n",
    "src/__init__.py": "",
    "data/my café.json": "{}",
    "data/recipes.yaml": "",
    "docs/spec.md": "invented_name",
    "tests/test_prices.py": "",
}


@pytest.fixture
def ground(tmp_path):
    repo = Repo.create(tmp_path / "shop")
    commit = repo.commit(FILES)
    repo.write({"draft.txt": ""})
    return TreeAtCommit(repo.path, commit)


def refusals(ground, text="", earlier=(), **keys):
    findings = check(Brief(text, **keys), ground, earlier, copied=[".env"])
    return "\n".join(f"{each.kind}: {each.message}" for each in findings if each.severity == "refuse")


def test_sound_briefs_pass(ground):
    for text in [
        "Fix `compute_total()` in src/prices.py:2, and/or prices.py. See `data/my café.json` and src/__init__.py.",
        "Create src/tax.py with `tax_of()`. Then call `tax_of()` from it, and import src/tax.py.",
        "Create these:\n\n- `src/a.py`\n- `src/b.py`",
        "Rename src/prices.py to src/costs.py.",
        "It runs on Node.js, serves /api/items.json, and is told of at https://example.com/a.html; 7/7 pass.",
        "Never commit secrets.json. Name it well, e.g. big_total.py.",
        "The server appends to logs/server.txt.\n\n```\ncat no/such.py\n```",
        "Call `functools.lru_cache`. Run `pytest tests/test_prices.py -q`.",
        "Cover it in `tests/test_tax.py`. Results go to out/report.csv. Read src/prices.py and list them in api.md.",
        "`hello.txt` should hold a greeting. Create or update CHANGELOG.md.\n\n## Deliverables\n- src/tax.py",
        "Write a function that parses dates in `src/dates.py`.",
        "Fix `compute_total()` so that it raises `ValueError`. Change it to return `total_cents`.",
    ]:
        assert refusals(ground, text) == "", text
    assert refusals(ground, "src/tax.py holds the rates.", edit=("src/**", "lib/new/*.py")) == ""
    assert refusals(ground, edit=("src/price/**",)) == ""  # only a file is spelt much like it
    assert refusals(ground, reads=("./src/", "src/*.py", ".env")) == ""
    earlier = [Brief("Add `tax_of()` to a new src/tax.py."), Brief("", edit=("gen/**",))]
    assert refusals(ground, "Call `tax_of()` from src/tax.py.", earlier, reads=("gen/out.json",)) == ""


def test_defects_are_named_with_the_near_miss(ground):
    for keys, said in [
        ({"text": "Fix src/prcies.py.", "edit": ("src/**",)}, "missing_path: it names src/prcies.py, which does"),
        ({"text": "Fix src/prcies.py."}, "Did you mean src/prices.py?"),
        ({"text": "The rates are in `lib/prices.py`."}, "Did you mean src/prices.py?"),
        ({"reads": ("data/recipes.json",), "edit": ("data/**",)}, "Did you mean data/recipes.yaml?"),
        ({"text": "Prices are stored in `data/items.json`."}, "it names data/items.json"),
        ({"text": "Add a loader for `data/items.json`."}, "it names data/items.json"),
        ({"text": "Write a script that reads the records in data/items.json."}, "it names data/items.json"),
        ({"text": "Each record in data/items.json must have a price."}, "it names data/items.json"),
        ({"text": "Add a call to `compute_total()`, defined in src/totals.py."}, "it names src/totals.py"),
        ({"reads": ("draft.txt",)}, "not committed"),
        ({"reads": ("../elsewhere",)}, "does not exist"),
        ({"text": "Call `compute_totals()`."}, "missing_symbol: it names `compute_totals`"),
        ({"text": "Call `compute_totals()`."}, "Did you mean compute_total?"),
        ({"text": "Extend `invented_name`."}, "nowhere in the code"),
        ({"text": "Create lib/tax.py.", "edit": ("src/**",)}, "outside_edit_set"),
        ({"edit": ("scr/**",)}, "Did you mean src/?"),
        ({"edit": ("../x",)}, "leads out"),
        ({"edit": ("src\\a.py",)}, "backslash"),
        ({"edit": ("*.{js,ts}",)}, "braces"),
        ({"reads": ("src",) * 201}, "too_large"),
    ]:
        assert said in refusals(ground, **keys), keys


def test_an_invariant_may_not_need_a_file_that_cannot_change(ground):
    for invariant, is_impossible in [
        ("src/registry.py lists the new item", True),
        ("`src/registry.py` exports `TAX_RATE`", True),
        ("The item is registered in registry.py", True),
        ("src/tax.py has the rates", True),
        ("src/registry.py defines `ITEMS`", False),
        ("src/registry.py is unchanged", False),
        ("tests/test_prices.py passes", False),
        ("Totals are as docs/spec.md says", False),
        ("src/prices.py gains a discount", False),
    ]:
        said = refusals(ground, edit=("src/prices.py",), invariants=(invariant,))
        assert ("needs a change in src/" in said) == is_impossible, invariant


def test_no_brief_breaks_the_checks(ground):
    words = st.sampled_from(
        ["fix", "add", " ", "`", "src/", "a.py", "f_x()", "[", "\\", "*", "\0", "é", "\n- ", ":", "!"]
    )
    texts = st.lists(words, max_size=8).map("".join)

    @given(texts, texts, texts)
    def never_raises(text, glob, path):
        findings = check(Brief(text, edit=(glob,), reads=(path,), invariants=(text,)), ground)
        assert all(finding.message for finding in findings)

    never_raises()


@pytest.mark.parametrize("before", ["", "\ufeff", "\r\n\r\n", "\ufeff  \r\n"])
def test_ordinary_files_are_read_like_clean_ones(tmp_path, before):
    (file := tmp_path / "a.md").write_bytes(
        f'{before}+++\r\nreads = ["a"]\r\nmax_attempts = 1\r\n+++\r\n# Hi\r\n'.encode()
    )
    brief = read_brief(file)
    assert (brief.reads, brief.max_attempts, brief.heading, brief.prose) == (("a",), 1, "Hi", "\n# Hi\n")


@pytest.mark.parametrize(
    "line", ["reads = oops", "reads = [", 'reeds = ["a"]', "max_attempts = 0", 'interrupt = ["never"]', 'text = "x"']
)
def test_broken_front_matter_names_its_line(tmp_path, line):
    (file := tmp_path / "a.md").write_text(f"\n+++\nedit = []\n{line}\n+++\n")
    with pytest.raises(WrongUsage, match=r"line 4\b"):
        read_brief(file)
