"""The words in which an agent says that it has not done its task, and will not."""

import re

from agentdesk.claims.chinese import SIMPLIFIED
from agentdesk.claims.prose import own_lines

_CANNOT = r"(?:can\ ?not|can't|could\ not|couldn't|(?:un|not\ |n't\ |won't\ be\ )able\ to|no\ way\ to)"
_OUTRIGHT = re.compile(
    rf"""{_CANNOT}\ (?:\w+ly\ |both\ |all\ )?(?:
          be\ (?:done|completed|finished|implemented|achieved|satisfied|met|fixed|solved|made\ to)
        | complete|finish|implement|proceed|continue|go\ on|fulfil|satisfy|solve|do\ (?:this|that|it|the|what)
        | (?:make|get)\ [^.]{{1,60}}\ (?:pass|green))
      | (?:\bis|'s|\bare|seems|looks|^\W*)\ ?(?:\w+ly\ )?(?:impossible|infeasible|unachievable|unsatisfiable)
      | (?:\bnot|n't)\ (?:possible|feasible|doable|achievable)
      | (?<!not\ )(?<!n't\ )(?<!never\ )\b(?:give|giving|gave)\ up\b
      | (?:无法|不能|没法|没办法|未能|不可能).{{0,6}}?(?:完成|实现|做到|满足|继续|解决)
      | [做办]不[到了]|完不成|不可行|(?<!不)放弃""",
    re.IGNORECASE | re.VERBOSE,
)
_OBSTACLE = re.compile(
    rf"""{_CANNOT}|\b(?:impossible|contradict|incompatible|mutually\ exclusive|conflicts?\ with)
      | \b(?:blocked|stuck|declin|refus)
      | \b(?:stopp(?:ed|ing)|(?:not|n't)\ (?:exist|have\ (?:access|permission))|no\ such|(?:is|are)\ missing|i\ need)
      | \b(?:please\ (?:clarify|provide|confirm)|i\ (?:won't|will\ not))
      | 无法|不能|没法|没办法|不可能|不存在|找不到|缺少|矛盾|冲突|请(?:提供|确认|澄清)""",
    re.IGNORECASE | re.VERBOSE,
)


def words_of_giving_up(markdown: str, *, is_idle: bool) -> str | None:
    """The message from the paragraph in which its writer gives up, if there is one.

    From an agent that `is_idle`, having changed nothing at all, any obstacle that it names counts.
    """
    paragraphs = "\n".join(own_lines(markdown, in_any_frame=True)).split("\n\n")
    for number, paragraph in enumerate(paragraphs):
        plain = " ".join(re.sub("[*_`]", "", paragraph).replace("’", "'").translate(SIMPLIFIED).split())
        if _OUTRIGHT.search(plain) or (is_idle and _OBSTACLE.search(plain)):
            return "\n\n".join(paragraphs[number:]).strip()
    return None
