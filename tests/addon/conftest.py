import pytest

import gazesmith_blender


@pytest.fixture(scope="module")
def addon():
    gazesmith_blender.register()
    yield
    gazesmith_blender.unregister()
