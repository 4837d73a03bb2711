import shutil

import pytest

from planner import Campaign


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return Campaign.create(tmp_path_factory.mktemp("new")).folder


@pytest.fixture
def campaign(new_folder, tmp_path, few_points):
    """A copy of a new campaign, since making one would be most of these tests' time."""
    return Campaign(shutil.copytree(new_folder, tmp_path / "campaign"))
