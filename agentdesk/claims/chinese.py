"""The phrases in which agents give their figures in Chinese, and the words that put a figure in doubt.

They are written for text in simplified characters, with ASCII digits and punctuation.
"""

import re

from agentdesk.claims.record import ClaimKind

SIMPLIFIED = str.maketrans(
    "測試過綠個檔條項敗單數總計刪創寫補變動現為沒無應該預確證須將會約兩萬這們並經復後驗標請歸關運閘門規實棄辦衝務繼續給",
    "测试过绿个档条项败单数总计删创写补变动现为没无应该预确证须将会约两万这们并经复后验标请归关运闸门规实弃办冲务继续给",
)
HAN = "一-鿿"

_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = "".join([*_DIGITS, *_POWERS])

_DIGIT_RUN = r"(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,9})(?![A-Za-z\d%]|[.,-]\d)"
_FIGURE = rf"(?<![A-Za-z\d_./#$~第-])(?<!第 ){_DIGIT_RUN}"
# In words, a number needs its measure word: without one, 一 and 十 begin a great many other words.
_NUMBER = rf"(?:{_FIGURE}|(?<![{_NUMERAL}万第每这那另任哪同后上下几])[{_NUMERAL}]{{1,8}}(?=[个项条]))"
_N = rf"(?P<number>{_NUMBER}) ?[个项条]? ?"
_RATIO = rf"(?P<number>{_FIGURE}) ?/ ?(?P<total>{_DIGIT_RUN})(?!/) ?[个项条]? ?"
_TESTS = r"(?:测试用例|测试套件|测试|用例|单测|tests?)"
_ONE_TEST = r"(?:测试用例|测试|用例|单测)(?![文档套组目脚工夹辅数场环配框账模类库方步桩])"
_KIND_OF = rf"(?P<kind_of>(?:(?![和与及并且个])[{HAN}A-Za-z_./-]|(?<=[A-Za-z])\d| (?!\d)){{0,24}}?)"
_IS = r" ?:? ?(?:现在|现已|目前|已经|已|仍然|仍|依然|全部|全数|全都|全|均|都|皆|运行|执行|验证|顺利){0,4} ?"
# 通过 also means "by way of", so it counts only at the end of a clause.
_ENDS = r"(?=[了且并无]| ?(?:$|[,;:!()|。、—✅✓✔🎉]|\.(?!\w))| \d)"
_PASS = rf"(?:通过|跑通|成功|(?<=全)[绿过]|[变转]绿|pass(?:ed)?){_ENDS}"
_PASS_ALONE = rf"(?:通过|(?<=全)[绿过]){_ENDS}"
_FAIL = rf"(?:失败|[未不没]通过){_ENDS}"
# Before 的, a number counts something else: "tests of three modules".
_COUNTED = r"(?!(?:(?!测试|用例|单测|文件|档案)[^,;、]){0,24}(?<![新增])的)"
_FILES = rf"{_COUNTED}(?:(?![和与及并且个])[{HAN}A-Za-z ]){{0,8}}?(?:文件|档案)(?![夹类格路名上系操的中里])"
_ADD = r"(?:新增加?|新加|添加|增加|新建|创建|新写|编写|补充|生成|[加写补](?=了))了?"
_CHANGE = r"(?:修改|改动|变更|更新)了?"
_DELETE = r"(?:删除|移除|删掉)了?"
_FILE_VERBS: dict[ClaimKind, str] = {"added": _ADD, "changed": _CHANGE, "deleted": _DELETE}
_FILE_COUNTS: list[tuple[ClaimKind, str]] = [
    (kind, phrase)
    for kind, verb in _FILE_VERBS.items()
    for phrase in (
        rf"{verb} ?{_N}{_FILES}",
        rf"{_N}{_FILES}[被已]?{verb}{_ENDS}",
        rf"{verb}(?:文件|档案)数?[ :(]{{0,3}}{_N}{_ENDS}",
    )
]

TEST_COUNTS: list[tuple[ClaimKind, str]] = [
    ("new_tests", rf"{_ADD} ?{_N}{_COUNTED}{_KIND_OF}{_ONE_TEST}"),
    ("new_tests", rf"{_N}新增?的?{_KIND_OF}{_ONE_TEST}"),
    ("new_tests", rf"{_ADD}(?:单元)?{_ONE_TEST}[ :(]{{0,3}}(?P<number>{_NUMBER}) ?[个项条]?{_ENDS}"),
    ("total", rf"(?:通过|全绿)[ ,(]{{1,3}}共?计? ?{_N}{_ONE_TEST}"),
    ("total", rf"(?:总共|一共|共计?|总计|合计)有?[ :]{{0,2}}{_N}{_ONE_TEST}"),
    ("total", rf"(?:全量|完整|全部){_TESTS}[ :(]{{1,3}}共? ?{_N}(?:{_ONE_TEST})?{_ENDS}"),
]
PHRASES: list[tuple[ClaimKind, str]] = [
    ("ratio", rf"{_RATIO}{_KIND_OF}{_TESTS}{_IS}{_PASS}"),
    ("ratio", rf"{_RATIO}{_IS}(?:{_PASS_ALONE}|恢复{_ENDS})"),
    ("ratio", rf"(?:{_KIND_OF}{_TESTS}(?:{_IS}{_PASS})?|全绿|全部通过)[ :|(]{{0,4}}{_RATIO}{_ENDS}"),
    ("failed", rf"{_N}(?:{_KIND_OF}{_TESTS})?{_IS}{_FAIL}"),
    ("passed", rf"(?:所有|全部)?的? ?{_N}{_KIND_OF}{_TESTS}{_IS}{_PASS}"),
    ("passed", rf"(?:所有|全部)? ?{_N}{_IS}{_PASS_ALONE}"),
    ("passed", rf"(?:所有|全部)?{_TESTS}{_IS}通过[ :(]{{0,3}}{_N}{_ENDS}"),
    ("passed", rf"通过了 ?{_N}{_KIND_OF}{_TESTS}{_ENDS}"),
    ("all_pass", rf"通过了?(?:所有|全部){_KIND_OF}{_TESTS}{_ENDS}"),
    ("all_pass", rf"(?:没有|无)(?:测试失败|失败的?{_TESTS}){_ENDS}"),
    ("all_pass", rf"{_KIND_OF}{_TESTS}{_IS}{_PASS}"),
    (
        "all_green",
        rf"(?:(?:所有|全部)(?:检查|门禁){_IS}{_PASS}|(?<![{HAN}\w] )(?<![{HAN}\w])(?:现在|现已|已)?全绿{_ENDS})",
    ),
    *_FILE_COUNTS,
    ("added", rf"{_N}新{_FILES}"),
]

FRAME = (
    "如果|若|假如|假设|一旦|除非|等到|之前|此前|先前|原先|原本|最初|(?:修复|修改|改动)前|基线"
    "|下一步|后续|待办|计划|目标|验收|前提|预期|示例|例如|请"
)
TURN = "但是?|不过|然而|, ?(?=现在|现已|如今|(?:修复|修改|改动)后)"
DOUBT_BEFORE = (
    f"{FRAME}|[未没不非否待需须将会曾约使让]|无法|应该|应当|预计|期望|希望|可能|大概|也许|估计|认为|确保|保证|要求|直到"
    "|原来|部分|多数|近|超过|至少|声称|据说|输出|打印|[「『]$"
)
MENDED = "修复|修正|解决|复现|排查|新增|添加|主干|主分支"
EXCEPTION = "除了|除.{1,60}外"
THE_REST = "其他|其它|其余|剩余|剩下"
_NOT_NARROWING = (
    "所有|全部|全量|全套|完整|整个|现有|既有|原有|已有|现在|目前|当前|本地|项目|确认|验证|运行|执行|结果"
    f"|{THE_REST}|(?:修复|修改|改动)后|[的已我了共]"
)
_IN_ENGLISH = {"单元": "unit", "集成": "integration", "端到端": "e2e", "前端": "frontend", "后端": "backend"}
_IN_ENGLISH |= {"浏览器": "browser", "冒烟": "smoke", "手动": "manual", "手工": "manual", "新增": "new"}

RED = "失败|不通过|未通过"
KNOWN_RED = "已知|既有|原有|无关|仍|测试|用例"
OVER = "已修复|已解决|不再"
TRACKED = (
    r"(?:由|在|见|跟踪于|记录于)(?:卡片)? ?(?P<card>#?[A-Za-z\d](?:[\w./-]{0,78}\w)?) ?(?:卡片)?中?(?:跟踪|追踪|跟进)"
)


def numeral_value(numeral: str) -> int:
    total, digit = 0, 0
    for sign in numeral:
        if sign in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[sign], 0
        else:
            digit = _DIGITS[sign]
    # 一百二 is 120, where 一百零二 is 102.
    return total + digit * (_POWERS.get(numeral[-2:-1], 10) // 10)


def scope_words(text: str) -> str:
    """The words that narrow a claim, spaced out, and in English where tests are usually named so."""
    text = re.sub("|".join(_IN_ENGLISH), lambda word: f" {_IN_ENGLISH[word[0]]} ", re.sub(_NOT_NARROWING, " ", text))
    return re.sub(f"[{HAN}]+", r" \g<0> ", text)
