"""What is particular to PyTorch."""

import jitfold
import numpy
import pytest
from conftest import need_gpu
from support import EMA, run_python

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def x(request):
    if request.param == "cuda":
        need_gpu()
    return torch.randn(300, 40, generator=torch.Generator().manual_seed(1)).to(request.param)


def test_lazy_signs(x):
    z = torch.complex(x, 2 * x)
    assert z.conj().imag.is_neg()
    assert torch.equal(jitfold.sum(z.conj().imag), -jitfold.sum(2 * x))
    assert torch.equal(jitfold.sum(z.conj()), jitfold.sum(z).conj())
    with pytest.raises(ValueError, match="read-only"):
        jitfold.cumsum(z, 0, out=z.clone().conj())


def test_a_gradient_is_never_dropped(x):
    weights = torch.nn.Parameter(x)
    with pytest.raises(ValueError, match="gradient"):
        jitfold.sum(weights)
    with pytest.raises(ValueError, match="gradient"):
        EMA(x, params={"rate": weights[0, 0]})
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="gradient"):
        jitfold.sum(torch.autograd.forward_ad.make_dual(x, x))
    with torch.no_grad():
        assert torch.equal(jitfold.sum(weights), jitfold.sum(x))
    saved = x.clone()
    loss = (weights * saved).sum()
    jitfold.cumsum(saved, 0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_narrow_floats_and_odd_tensors(x):
    for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
        assert torch.equal(jitfold.sum(x.to(dtype), 0), jitfold.sum(x.to(dtype).float(), 0))
    with pytest.raises(TypeError, match="dense"):
        jitfold.sum(x.to_sparse())
    with pytest.raises(TypeError, match="no dtype float8_e8m0fnu"):
        jitfold.sum(x.to(torch.float8_e8m0fnu))
    with pytest.raises(ValueError, match="not on meta"):
        jitfold.sum(x.to("meta"))


def test_a_pytorch_with_no_table_of_c_functions(x, monkeypatch):
    wanted = jitfold.sum(x.T[1:], 1)
    monkeypatch.setattr("jitfold._torch.EXCHANGE", None)
    jitfold.configure()
    assert torch.equal(jitfold.sum(x.T[1:], 1), wanted)


def many_calls(x, keys, groups, rate):
    extremes = jitfold.reduce("min, max", x * 2, keys=keys, groups=groups)
    return (
        jitfold.sum(x, 0) + 1,
        extremes.max - extremes.min,
        EMA.scan(x, axis=0, params={"rate": rate}),
        jitfold.top(x, 3, -1).at,
        jitfold.histogram(x, groups, (-1, 1)),
        jitfold.sum(x, 1, where=x > 0, dtype=torch.float64),
        jitfold.reduce("sum", x, map="x / (i + 1)", every=7),
    )


def assert_all_equal(got, wanted):
    assert all(torch.equal(*pair) for pair in zip(got, wanted, strict=True))


def test_compiled_whole_with_changing_sizes(x):
    torch.compiler.reset()
    compiled = torch.compile(
        many_calls, fullgraph=True, backend="inductor" if x.is_cuda else "aot_eager"
    )
    for rows in range(100, 240, 10):  # more than the limit on recompiles
        call = x[:rows], torch.arange(rows, device=x.device) % 5, rows // 20, 0.5 - (rows > 150) / 4
        assert_all_equal(compiled(*call), many_calls(*call))


def test_a_compiled_function_may_return_several_fields():
    extremes = torch.compile(
        lambda x: jitfold.reduce("min, max", x), fullgraph=True, backend="eager"
    )
    assert extremes(torch.arange(5.0))._asdict() == {"min": 0, "max": 4}


def test_a_compiled_function_may_hold_the_first_call():
    ended = run_python(
        "import jitfold, torch\n"
        "def above(x): return jitfold.reduce('count', x, where='x > low', params={'low': 2.5})\n"
        "print(torch.compile(above, fullgraph=True, backend='eager')(torch.arange(5.0)))"
    )
    assert ended.stdout == "tensor(2)\n", ended.stderr


def test_guests_of_a_subclass():
    x = torch.ones(2).as_subclass(type("Own", (torch.Tensor,), {}))
    assert jitfold.reduce("sum", x, numpy.arange(2)[::-1], map="x * y") == 1
    with pytest.raises(TypeError, match="mask"):
        jitfold.reduce("sum", x, numpy.ma.array([1, 2], mask=[0, 1]), map="x * y")


def test_the_operator_keeps_pytorchs_rules(x):
    from torch.fx.experimental.proxy_tensor import make_fx

    traced = make_fx(lambda x: jitfold.reduce("mean, argmax", x, axis=0), tracing_mode="fake")(x)
    assert_all_equal(traced(-x), jitfold.reduce("mean, argmax", -x, axis=0))
    text, _, numbers = next(
        node for node in traced.graph.nodes if "jitfold" in str(node.target)
    ).args
    torch.library.opcheck(torch.ops.jitfold.call.default, (text, [x], numbers))


@pytest.mark.filterwarnings("ignore:.*jit.trace")
def test_a_trace_holds_no_stale_result(x):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Total(torch.nn.Module):
        def forward(self, x):
            return jitfold.sum(x)

    for traced in (make_fx(Total())(x), torch.export.export(Total(), (x,)).module()):
        assert torch.equal(traced(-x), jitfold.sum(-x))
    with pytest.raises(RuntimeError, match="can't record"):
        torch.jit.trace(Total(), x)


def test_a_graph_replays(gpu):
    x = torch.randn(3000, 400, device="cuda")
    call = x, torch.arange(3000, device="cuda") % 5, 5, 0.1
    many_calls(*call)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = many_calls(*call)
    x.normal_()
    graph.replay()
    assert_all_equal(results, many_calls(*call))


def test_a_call_waits_for_nothing_and_keeps_to_its_stream(gpu):
    count, side = 1 << 22, torch.cuda.Stream()
    with torch.cuda.stream(side):
        jitfold.sum(torch.ones(count, device="cuda").add_(1).fill_(7))
        torch.cuda._sleep(500_000_000)
        ones = torch.zeros(count, device="cuda").add_(1)
        address, total = ones.data_ptr(), jitfold.sum(ones)
        del ones
        assert torch.empty(count, device="cuda").fill_(7).data_ptr() == address
        assert not side.query()
        assert total.item() == count


def test_scratch_comes_from_pytorchs_pool(gpu):
    x, keys = torch.ones(1 << 22, device="cuda"), torch.arange(1 << 22, device="cuda") % 1000
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    jitfold.sum(x, keys=keys, groups=1000)
    assert torch.cuda.max_memory_allocated() - before > x.nbytes
    assert torch.cuda.memory_allocated() == before


def test_a_fault_on_the_gpu_is_raised_once(gpu):
    x, keys = torch.ones(4, device="cuda"), torch.arange(4, device="cuda")
    with pytest.raises(ValueError, match="key"):
        jitfold.wait(jitfold.sum(x, keys=keys, groups=3))
    jitfold.sum(x, keys=keys, groups=3).cpu()
    with pytest.raises(ValueError, match="an earlier call.*key"):
        jitfold.sum(x)
    assert jitfold.sum(x).item() == 4


def test_arrays_that_are_apart_are_refused(gpu):
    x = torch.ones(4, device="cuda")
    for other in (x.cpu(), x.cpu().numpy()):
        with pytest.raises(ValueError, match="different devices: cpu and cuda:0"):
            jitfold.reduce("sum", other, x, map="x * y")
    with pytest.raises(ValueError, match="can't be folded on cpu"):
        jitfold.sum(x, device="cpu")
