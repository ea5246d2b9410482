"""The rubric. Its scores are kept beside a verdict, and never decide one."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from agentdesk.errors import Blocked
from agentdesk.fastpath.result_key import digest
from agentdesk.review.instructions.roles import OWN_FOLDER, PAPERS
from agentdesk.review.opinion import TOP_SCORE, RubricScore

_Name = Annotated[str, msgspec.Meta(pattern=r"^\w{1,40}\Z")]
_Criteria = Annotated[list[str], msgspec.Meta(min_length=1)]


class Rubric(msgspec.Struct, frozen=True):
    dimensions: Mapping[str, list[str]]

    @property
    def version(self) -> str:
        """The rubric's version. It is a hash, since a number that is raised by hand gets forgotten."""
        return digest(msgspec.json.encode(self.dimensions, order="sorted"))[:8]

    def admit(self, scores: Mapping[str, RubricScore]) -> dict[str, RubricScore]:
        """Keep the scores that are of a dimension, on the scale, and come with evidence."""
        return {
            name: score
            for name, score in scores.items()
            if name in self.dimensions and 0 <= score.value <= TOP_SCORE and score.evidence.strip()
        }


def read_rubric(main_tree: Path) -> Rubric:
    own = main_tree / OWN_FOLDER / "rubric.toml"
    path = own if own.exists() else PAPERS / "rubric.toml"
    try:
        dimensions = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), dict[_Name, _Criteria])
    except (OSError, ValueError, msgspec.ValidationError) as error:
        hint = 'Give each dimension a line of TOML with its criteria: speed = ["No query runs in a loop."]'
        raise Blocked(f"cannot read the rubric {path}: {error}", hint) from None
    return Rubric({name.lower(): criteria for name, criteria in dimensions.items()})
