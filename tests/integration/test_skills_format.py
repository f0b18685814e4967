"""The skills, held to the Agent Skills specification by its reference validator."""

import pytest
from skills_ref import validate

from harness import ROOT


@pytest.mark.parametrize("folder", sorted((ROOT / "skills").iterdir()), ids=lambda path: path.name)
def test_a_skill_is_valid(folder):
    assert validate(folder) == []
    assert len((folder / "SKILL.md").read_text().splitlines()) < 500
