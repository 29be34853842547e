"""Optional dependencies and data. A missing dependency skips a test, or fails it in CI."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require_dependency(dependency, reason):
    if not dependency:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return dependency


def get_public_data_path(name):
    """The path of a public data file, which is stored outside the checkout."""
    path = Path(os.environ.get("TEST_DATA_DIR", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip("the optional public sample data is not here (set TEST_DATA_DIR)")
    return path
