import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.claims.read import MAX_CHARACTERS, Part, read_claim
from agentdesk.errors import WrongUsage


def read(text):
    """Each part as "kind figure scope"."""
    words = []
    for part in read_claim(text):
        figure = f"{part.number}/{part.total}" if part.total else part.number or ""
        words.append(" ".join(filter(None, [part.kind, str(figure), *part.scope, part.test, part.card])))
    return ", ".join(words)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("all tests pass", "all_pass"),
        ("✅ **All tests are now passing!**", "all_pass"),
        ("Done, tests pass.", "all_pass"),
        ("I verified the full test suite passes", "all_pass"),
        ("I confirmed all tests pass", "all_pass"),
        ("Confirmed tests pass", "all_pass"),
        ("`npm test` passes", "all_pass"),
        ("No regressions and all\r\ntests pass", "all_pass"),
        ("- [x] tests green", "all_pass"),
        ("There are no failing tests.", "all_pass"),
        ("All unit tests pass", "all_pass unit"),
        ("All the new tests pass", "all_pass new"),
        ("Tests pass in tests/test_cart.py.", "all_pass tests/test_cart.py"),
        ("All tests pass in CI", "all_pass"),
        ("all green, 9 files added", "all_green, added 9"),
        ("All tests pass except test_tax", "rest_pass"),
        ("All tests pass but one", "rest_pass"),
        ("Everything else is green", "rest_pass"),
        ("The bug was fixed: all tests pass, and no other file changed", "all_pass"),
        ("292 green", "passed 292"),
        ("`npm test` 292 passed", "passed 292"),
        ("All 1,292 tests pass.", "passed 1292"),
        ("twenty-one tests are passing", "passed 21"),
        ("`12 passed, 1 failed in 0.3s`", "passed 12, failed 1"),
        ("Tests: 2 failed, 40 passed, 42 total", "failed 2, passed 40"),
        ("All tests pass (292)", "passed 292"),
        ("2 of 9 tests fail", "failed 2"),
        ("3 tests were failing, but now 12 pass", "passed 12"),
        ("Before: 7 tests passing. After: 8 tests passing.", "passed 8"),
        ("## Before\n3 failed\n## After\n3 passed", "passed 3"),
        ("Previously:\n- 3 failed\n\nAll tests pass.", "all_pass"),
        ("7/7 restored", "ratio 7/7"),
        ("7/7 screens restored", "ratio 7/7 screens"),
        ("5 of 7 tests pass", "ratio 5/7"),
        ("| Tests | 9/9 |", "ratio 9/9"),
        ("test_tax.py: 5/5 passing", "ratio 5/5 test_tax.py"),
        ("added 9 files", "added 9"),
        ("Produced nine new source files", "added 9"),
        ("Added 2 files and modified 3 files; deleted one file", "added 2, changed 3, deleted 1"),
        ("Modified 2 files, added 3 files", "changed 2, added 3"),
        ("Files created: 4", "added 4"),
        ("Added 11 new tests", "new_tests 11 new"),
        ("Added 5 test files", "added 5"),
        ("Added 5 tests in 2 files", "new_tests 5"),
        ("I wrote one test for the parser", "new_tests 1 parser"),
        ("3 regression tests were added.", "new_tests 3 regression"),
        ("All 4 new tests pass", "passed 4 new, new_tests 4"),
        ("| New tests | 6 |", "new_tests 6"),
        ("The suite passes (2918 tests)", "all_pass, total 2918"),
        ("Full suite: 785 tests", "total 785"),
        ("Ran 12 tests in 0.1s", "total 12"),
        ("40 tests, all passing", "total 40, all_green"),
        ("1\u202f292 tests pass, 2’000 passed", "passed 1292, passed 2000"),
        ("３２／３２ passing；٣ files added", "ratio 32/32, added 3"),
        ("32/32 全绿，新增 9 个文件", "ratio 32/32, added 9"),
        ("３２／３２全綠，新增９個檔案。", "ratio 32/32, added 9"),
        ("所有测试均已通过！", "all_pass"),
        ("✅ **全部單元測試通過**", "all_pass unit"),
        ("改完了，全绿", "all_green"),
        ("没有失败的测试。", "all_pass"),
        ("除了 test_tax 之外，所有测试通过", "rest_pass"),
        ("其余测试全部通过", "rest_pass"),
        ("一百零五个测试全部通过", "passed 105"),
        ("一百二个用例通过，两个失败", "passed 120, failed 2"),
        ("测试结果：12 passed，1 failed", "passed 12, failed 1"),
        ("共292 passed", "passed 292"),
        ("单元测试：5/7", "ratio 5/7 unit"),
        ("之前 3 个测试失败，现在 12 个通过", "passed 12"),
        ("新增了十一个单元测试，修改 2 个文件，删除一个文件", "new_tests 11 unit, changed 2, deleted 1"),
        ("新增测试 3 个", "new_tests 3"),
        ("全量测试：785 个", "total 785"),
        ("test_tax 是已知失败，由 fix-tax 跟踪", "known_red test_tax fix-tax"),
        ("known failure, tracked in X", "known_red X"),
        ("One known red, tracked in card `fix-tax`.", "known_red fix-tax"),
        ("`test_tax` is a known failure. It is tracked in tax.", "known_red test_tax tax"),
    ],
)
def test_what_is_read(text, parts):
    assert read(text) == parts


@pytest.mark.parametrize(
    "text",
    [
        "Not all tests pass",
        "I couldn’t verify that the tests pass",
        "All tests should pass",
        "I think all tests pass",
        "If the database is up, all tests pass",
        "Do all tests pass?",
        "Most tests pass",
        "Some of the tests pass",
        "No tests pass",
        "about 300 tests pass",
        "3 tests were failing",
        "Fixed 3 failing tests",
        "2 tests fail without the fix",
        "All tests passed before my change",
        "Added 2 test helpers",
        "I should add 5 tests",
        "Added 3 file types",
        "It retries 20 failed requests",
        "The tests pass a token to the client",
        "The compiler now makes two passes.",
        "Python 3.11 passes",
        "Step 2 passed.",
        "2 of 5 locales are done on 3/4/2025",
        "```\n3 failed, 8 passed\n```",
        "~~~text\n```\nall tests pass",
        "Output:\n\n    8 passed",
        "> all tests pass",
        "- [ ] all tests pass",
        "### Next steps\n- all tests pass",
        'It prints "all tests pass" at the end',
        "测试未通过",
        "并非所有测试都通过",
        "所有测试应该都能通过",
        "如果数据库已启动，所有测试通过",
        "确保所有测试通过",
        "所有测试都通过了吗？",
        "大部分测试通过",
        "约 300 个测试通过",
        "测试通过后再合并",
        "这些测试通过环境变量读取配置",
        "测试通过率 80%",
        "修复了 3 个测试失败",
        "第 2 个测试通过率不变",
        "新增 3 个模块的测试",
        "新增 2 个文件夹",
        "## 下一步\n- 所有测试通过",
        "## 修復前\n- 3 個測試失敗",
        "它会输出“测试通过”",
        "Time is tracked in milliseconds",
        "Login failures are tracked in Redis",
        "A known failure, tracked in a separate card",
    ],
)
def test_what_is_no_claim(text):
    assert read(text) == ""


def test_flags_are_parts_that_survive_the_journal():
    parts = read_claim("all unit tests pass", tests_passed=0, files_added=2, known_red=[("tax", "fix-tax")])
    assert [part.kind for part in parts] == ["passed", "added", "known_red", "all_pass"]
    assert msgspec.json.decode(msgspec.json.encode(parts), type=list[Part]) == parts


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("x" * (MAX_CHARACTERS + 1), {}, "longer than"),
        ("".join(f"{n} passed. " for n in range(101)), {}, "more than 100 parts"),
        ("", {"files_added": -1}, "negative"),
    ],
    ids=["long", "many", "negative"],
)
def test_limits(text, flags, message):
    with pytest.raises(WrongUsage, match=message):
        read_claim(text, **flags)


WORDS = [
    "all",
    "tests",
    "pass",
    "7",
    "/",
    "1,000",
    "ſix",
    "٣",
    "files",
    "十",
    "零个",
    "测试",
    "全绿",
    "²",
    "`npm test`",
    "added",
    "fail",
    "tracked in",
    "\n",
    "\x1b",
    ":",
]


@given(st.lists(st.sampled_from(WORDS)).map(" ".join) | st.text())
def test_any_text_is_read_into_printable_parts(text):
    assert all(part.said.isprintable() for part in read_claim(text))
