"""What the tests use to build a cluster, break it, launch on it and read the result."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.launch", f"{__name__}.lab")
