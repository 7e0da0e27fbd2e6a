"""What the tests of the Python package share. They run against an installed copy of it."""

import os
import tempfile

import numpy
import pytest
from hypothesis import HealthCheck, settings

os.environ["JITFOLD_CACHE_DIR"] = (
    os.environ.get("JITFOLD_TEST_CACHE") or (_folder := tempfile.TemporaryDirectory()).name
)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jitfold  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def need_gpu():
    if jitfold.devices()[0].id == "cpu":
        pytest.skip("there is no GPU")


class Place:
    """A library and a device, to which NumPy's arrays can go and from which results come back."""

    def __init__(self, name):
        library, _, self.device = name.partition("-")
        if self.device == "cuda":
            need_gpu()
        self.name, self.module = library, pytest.importorskip(library)

    def put(self, array):
        array = numpy.asarray(array)
        if self.name == "torch":
            return self.module.tensor(array.copy(), device=self.device)
        if self.name == "jax":
            return self.module.device_put(array, self.module.devices(self.device)[0])
        return self.module.array(array)

    def get(self, result):
        """Also checks that the result is of this library, and on this device."""
        if isinstance(result, tuple):
            return tuple(map(self.get, result))
        like = self.put(numpy.zeros(1, "f4"))
        assert isinstance(result, type(like)) or (self.name == "numpy" and numpy.isscalar(result))
        assert result.device == like.device
        jitfold.wait(result)
        if self.name == "torch":
            return result.cpu().numpy()
        return result.get() if self.name == "cupy" else numpy.asarray(result)


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"])
def place(request):
    """With 64 bits in JAX too."""
    made = Place(request.param)
    if made.name != "jax":
        yield made
        return
    made.module.config.update("jax_enable_x64", True)
    yield made
    made.module.config.update("jax_enable_x64", False)


@pytest.fixture
def gpu():
    need_gpu()
