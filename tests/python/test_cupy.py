"""What is particular to CuPy."""

import jitfold
import pytest
from support import assert_same_bits, noise

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.usefixtures("gpu")

SLOW_ONES = """extern "C" __global__ void slow_ones(float *x, int count) {
    for (long long start = clock64(); clock64() - start < 500000000;) {}
    for (int k = threadIdx.x; k < count; k += blockDim.x) x[k] = 1;
}"""


def test_reversed_views_and_out():
    x = noise(100, 50)
    out = cupy.zeros(100, "f4")
    jitfold.sum(cupy.array(x)[::-1, ::-2], 1, out=out[::-1])
    assert_same_bits(out.get(), jitfold.sum(x[:, ::-2], 1))


def test_a_call_waits_for_nothing_and_keeps_to_its_stream():
    count = 1 << 20
    with cupy.cuda.Stream(non_blocking=True) as side:
        jitfold.sum(cupy.full(count, 7, "f4"))
        ones = cupy.zeros(count, "f4")
        cupy.RawKernel(SLOW_ONES, "slow_ones")((1,), (256,), (ones, cupy.int32(count)))
        total = jitfold.sum(ones)
        del ones
        cupy.full(count, 7, "f4")
        assert not side.done
        assert total.item() == count


def test_a_graph_replays():
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, out = cupy.ones(1 << 20, "f4"), cupy.zeros((), "f4")
        jitfold.sum(x, out=out)
        stream.begin_capture()
        jitfold.sum(x, out=out)
        graph = stream.end_capture()
        x *= 2
        graph.launch(stream)
        assert out.item() == 2 << 20


def test_two_libraries_on_a_gpu_are_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="PyTorch on cuda:0 can't go with one of CuPy"):
        jitfold.reduce("sum", cupy.ones(2), torch.ones(2, device="cuda"), map="x * y")
