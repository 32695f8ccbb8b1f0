"""Makes one framework's calls for isobench, which decides what is called, and judges it."""

from __future__ import annotations

import json
import math
import mmap
import os
import socket
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import Any

Array = Any
Call = dict[str, Any]
Action = Callable[[], object]
# Takes the inputs and then the output. It writes that, or returns a new array in its place;
# then its arrays come in the shapes that earlier calls gave them.
Way = Callable[..., Array]

np: Any = None

BEYOND_NUMPY = ("bfloat16", "float8_e4m3fn")


class Skip(Exception):
    """The framework cannot do this, and nothing is broken."""


class NumPy:
    """Also the part that all share. Each command prepares, untimed, an action that is timed."""

    pins = records = returns_new_arrays = False

    def __init__(self, platform: str, index: int, card: str) -> None:
        # Graphs are among them.
        self.arrays: dict[int, Array] = {}
        self.functions: dict[int, tuple[list[Way], list[tuple[Any, tuple[int, ...]]]]] = {}
        self.reply: dict[str, Any] = {}
        self.afterwards: dict[str, Action] = {}
        self.shared = self.pinned = np.empty(0, np.uint8)
        self.xp, self.marked = np, 0.0
        self.library = self.open(platform, index, card)

    def open(self, platform: str, index: int, card: str) -> str:
        if platform != "cpu":
            raise Skip("NumPy runs on cpu only")
        return f"NumPy {np.__version__}"

    def dtype(self, code: str) -> Any:
        if code in BEYOND_NUMPY:
            raise Skip(f"{self.library} has no {code}")
        return np.dtype(code)

    def ways(self, call: Call) -> list[Way]:
        op, xp = call["op"], self.xp
        if op == "permute":
            return [lambda a, out: assign(out, a.transpose(call["perm"]))]
        if op in ("gather", "broadcast"):
            # NumPy's default mode makes a second copy.
            mode = {"mode": "clip"} if xp is np else {}
            return [lambda a, index, out: a.take(index, call["axis"], out, **mode)]
        if op == "nanfill":
            return [lambda out: out.fill(math.nan)]
        if op == "ceiling":
            return [lambda a, out: a.sum(1, out.dtype, out)]
        if op != "gemm" or call["tf32"]:
            raise Skip(f"{self.library} has no call for that")
        if is_plain(call):
            return [lambda a, b, out: xp.matmul(*operands(call, a, b), out=out, dtype=out.dtype)]
        if call["arrays"][0][0] == "<f2":
            raise Skip(f"{self.library} would round the product before it scales it")
        return [lambda a, b, c: assign(c, scaled(call, xp.matmul(*operands(call, a, b)), c))]

    def empty(self, size: int) -> Array:
        return self.xp.empty(size, np.uint8)

    def as_bytes(self, array: int, offset: int = 0, size: int | None = None) -> Array:
        return self.arrays[array].reshape(-1).view(self.dtype("|u1"))[offset:][:size]

    def retyped(self, array: Array, dtype: Any) -> Array:
        return array.view(dtype)

    def write(self, to: int, offset: int, data: Array) -> None:
        self.as_bytes(to, offset, len(data))[...] = data

    def read(self, source: int, offset: int, to: Array) -> None:
        to[...] = self.as_bytes(source, offset, len(to))

    def host(self, size: int, pinned: bool) -> Array:
        if pinned and len(self.pinned) < size:
            self.pinned = self.pin(size)
        return (self.pinned if pinned else self.shared)[:size]

    def pin(self, size: int) -> Array:
        raise NotImplementedError

    def synchronize(self) -> None:
        pass

    def release_memory(self) -> None:
        pass

    def free_memory(self) -> Any:
        return None

    def open_span(self) -> None:
        self.synchronize()
        self.marked = perf_counter()

    def start_span(self) -> None:
        pass

    def close_span(self) -> tuple[float, bool]:
        self.synchronize()
        return perf_counter() - self.marked, False

    def allocate(self, new: int, size: int) -> Action:
        return lambda: self.arrays.update({new: self.empty(size)})

    def view(self, new: int, of: int, offset: int, size: int) -> Action:
        return lambda: self.arrays.update({new: self.as_bytes(of, offset, size)})

    def free(self, handle: int) -> Action:
        self.afterwards["free"] = self.release_memory
        return lambda: self.arrays.pop(handle)

    def upload(self, to: int, offset: int, size: int, pinned: bool) -> Action:
        data = self.host(size, pinned)
        if pinned:
            data[...] = self.shared[:size]
        return lambda: self.write(to, offset, data)

    def download(self, source: int, offset: int, size: int, pinned: bool) -> Action:
        data = self.host(size, pinned)
        if pinned:
            self.afterwards["download"] = lambda: assign(self.shared[:size], data)
        return lambda: self.read(source, offset, data)

    def fill(self, array: int, byte: int) -> Action:
        return lambda: assign(self.as_bytes(array), byte)

    def copy(self, source: int, to: int) -> Action:
        return lambda: self.write(to, 0, self.as_bytes(source))

    def define(self, new: int, call: Call) -> Action:
        ways = self.ways(call)
        self.functions[new] = ways, [(self.dtype(c), tuple(s)) for c, s in call["arrays"]]
        return lambda: self.reply.update(ways=len(ways))

    def launch(self, function: int, way: int, arrays: list[int]) -> Action:
        (ways, types), held = self.functions[function], self.arrays
        if not self.returns_new_arrays:
            views = [
                self.as_bytes(array, 0, math.prod(shape) * dtype.itemsize)
                .view(dtype)
                .reshape(shape)
                for array, (dtype, shape) in zip(arrays, types)
            ]
            return partial(ways[way], *views)
        for array, (dtype, _) in zip(arrays, types):
            if held[array].dtype != dtype:
                held[array] = self.retyped(held[array].reshape(-1), dtype)

        def action() -> None:
            held[arrays[-1]] = self.last = ways[way](*[held[array] for array in arrays])

        return action

    def available(self) -> Action:
        self.afterwards["available"] = lambda: self.reply.update(available=self.free_memory())
        return lambda: None

    def wait(self) -> Action:
        return self.synchronize

    def mark(self) -> Action:
        return self.open_span

    def start(self) -> Action:
        return self.start_span

    def stop(self) -> Action:
        return lambda: self.reply.update(zip(("device_seconds", "overtaken"), self.close_span()))

    def prepare(self, commands: list[Call]) -> list[Action]:
        return [getattr(self, each["method"])(**each["arguments"]) for each in commands]

    def run(self, commands: list[Call]) -> dict[str, Any]:
        self.reply, self.afterwards = {}, {}
        actions = self.prepare(commands)
        start = perf_counter()
        for action in actions:
            action()
        self.reply["seconds"] = perf_counter() - start
        for action in self.afterwards.values():
            action()
        return self.reply


class CuPy(NumPy):
    pins = True

    def open(self, platform: str, index: int, card: str) -> str:
        if platform != "cuda":
            raise Skip("CuPy runs on cuda only")
        self.xp = import_module("cupy")
        self.xp.cuda.Device(index).use()
        self.stream = self.xp.cuda.get_current_stream()
        self.events = [self.xp.cuda.Event(), self.xp.cuda.Event()]
        return f"CuPy {self.xp.__version__}"

    def write(self, to: int, offset: int, data: Array) -> None:
        if isinstance(data, np.ndarray):
            self.as_bytes(to, offset, len(data)).set(data)
        else:
            super().write(to, offset, data)

    def read(self, source: int, offset: int, to: Array) -> None:
        self.as_bytes(source, offset, len(to)).get(out=to)

    def pin(self, size: int) -> Array:
        return import_module("cupyx").empty_pinned(size, np.uint8)

    def synchronize(self) -> None:
        self.stream.synchronize()

    def release_memory(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def free_memory(self) -> Any:
        return self.xp.cuda.runtime.memGetInfo()[0]

    def open_span(self) -> None:
        self.events[0].record()

    def close_span(self) -> tuple[float, bool]:
        self.events[1].record()
        overtaken = self.events[0].done
        self.synchronize()
        return self.xp.cuda.get_elapsed_time(*self.events) / 1e3, overtaken


class Torch(NumPy):
    def open(self, platform: str, index: int, card: str) -> str:
        torch = self.xp = import_module("torch")
        self.gpu = None if platform == "cpu" else getattr(torch, platform, None)
        if platform != "cpu" and not (self.gpu and self.gpu.is_available()):
            raise Skip(f"PyTorch {torch.__version__} sees no GPU; `isobench doctor` says why")
        if self.gpu:
            cards = range(self.gpu.device_count())
            alike = [n for n in cards if self.gpu.get_device_name(n) == card] or list(cards)
            self.gpu.set_device(index if index in alike else alike[0])
            self.events = [self.gpu.Event(enable_timing=True) for _ in range(2)]
        self.device, self.pins, self.records = platform, bool(self.gpu), platform == "cuda"
        # Sums are kept in f32, as in every other variant.
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        return f"PyTorch {torch.__version__}"

    def dtype(self, code: str) -> Any:
        return getattr(self.xp, code if code in BEYOND_NUMPY else np.dtype(code).name)

    def ways(self, call: Call) -> list[Way]:
        op, axis, torch = call["op"], call["axis"], self.xp
        if op == "permute":
            return [lambda a, out: out.copy_(a.permute(call["perm"]))]
        if op in ("gather", "broadcast"):
            index_out = torch.ops.aten.index.Tensor_out
            return [
                lambda a, index, out: torch.index_select(a, axis, index, out=out),
                lambda a, index, out: index_out(a, [None] * axis + [index], out=out),
            ]
        if op == "nanfill":
            return [lambda out: out.fill_(math.nan)]
        if op == "ceiling":
            return [lambda a, out: torch.sum(a, 1, dtype=out.dtype, out=out)]
        if op != "gemm":
            raise Skip(f"{self.library} has no call for that")
        if widens(call):
            raise Skip(f"{self.library} has only private calls for 8-bit products")
        torch.backends.cuda.matmul.allow_tf32 = call["tf32"]
        if is_plain(call):
            return [lambda a, b, out: torch.matmul(*operands(call, a, b), out=out)]
        add = torch.baddbmm if len(call["arrays"][0][1]) == 3 else torch.addmm
        factors = {"alpha": call["alpha"], "beta": call["beta"]}
        return [lambda a, b, c: add(c, *operands(call, a, b), **factors, out=c)]

    def empty(self, size: int) -> Array:
        return self.xp.empty(size, dtype=self.xp.uint8, device=self.device)

    def write(self, to: int, offset: int, data: Array) -> None:
        self.as_bytes(to, offset, len(data)).copy_(self.xp.as_tensor(data))

    def read(self, source: int, offset: int, to: Array) -> None:
        self.xp.from_numpy(to).copy_(self.as_bytes(source, offset, len(to)))

    def pin(self, size: int) -> Array:
        return self.xp.empty(size, dtype=self.xp.uint8, pin_memory=True).numpy()

    def synchronize(self) -> None:
        if self.gpu:
            self.gpu.synchronize()

    def release_memory(self) -> None:
        self.last = None
        if self.gpu:
            self.gpu.empty_cache()

    def free_memory(self) -> Any:
        return self.gpu.mem_get_info()[0] if self.gpu and self.device == "cuda" else None

    def open_span(self) -> None:
        self.events[0].record() if self.gpu else super().open_span()

    def close_span(self) -> tuple[float, bool]:
        if not self.gpu:
            return super().close_span()
        self.events[1].record()
        overtaken = self.events[0].query()
        self.synchronize()
        return self.events[0].elapsed_time(self.events[1]) / 1e3, overtaken

    def record(self, new: int, launches: list[Call]) -> Action:
        def capture() -> None:
            actions, self.arrays[new] = self.prepare(launches), self.xp.cuda.CUDAGraph()
            with self.xp.cuda.graph(self.arrays[new]):
                for action in actions:
                    action()

        return capture

    def replay(self, graph: int) -> Action:
        replay: Action = self.arrays[graph].replay
        return replay


class TorchCompile(Torch):
    returns_new_arrays = True

    def open(self, platform: str, index: int, card: str) -> str:
        library = super().open(platform, index, card)
        self.records = False
        return library

    def ways(self, call: Call) -> list[Way]:
        op, torch, eager = call["op"], self.xp, super().ways(call)[0]
        shapes, dtype = [tuple(s) for _, s in call["arrays"]], self.dtype(call["arrays"][-1][0])
        if op == "ceiling":
            return [lambda a, out: eager(fit(a, shapes[0]), out)]
        device, before = self.device, [slice(None)] * call["axis"]
        add = torch.baddbmm if len(shapes[0]) == 3 else torch.addmm

        def multiply(a: Array, b: Array, c: Array) -> Array:
            a, b = operands(call, a.reshape(shapes[0]), b.reshape(shapes[1]))
            if is_plain(call):
                return torch.matmul(a, b)
            return add(c.reshape(shapes[2]), a, b, alpha=call["alpha"], beta=call["beta"])

        functions: dict[str, Way] = {
            "permute": lambda a, _: (
                a.reshape(shapes[0])
                .permute(call["perm"])
                .clone(memory_format=torch.contiguous_format)
            ),
            "gather": lambda a, index, _: a.reshape(shapes[0])[(*before, index)].contiguous(),
            "nanfill": lambda _: torch.full(shapes[0], math.nan, dtype=dtype, device=device),
            "gemm": multiply,
        }
        # After a few shapes it would fall back to eager calls.
        torch.compiler.reset()
        function = functions.get(op, functions["gather"])
        return [torch.compile(function, dynamic=False, fullgraph=True)]


class Jax(NumPy):
    """Its arrays cannot be changed, so each write makes a new one."""

    returns_new_arrays = True

    def open(self, platform: str, index: int, card: str) -> str:
        if platform == "xpu":
            raise Skip("JAX is run on cuda and cpu only")
        os.environ.update(JAX_PLATFORMS=platform, XLA_PYTHON_CLIENT_PREALLOCATE="false")
        jax = self.jax = import_module("jax")
        jax.config.update("jax_enable_x64", True)
        try:
            jax.config.update("jax_default_device", jax.devices()[index])
        except (RuntimeError, AssertionError) as error:
            raise Skip(f"JAX {jax.__version__} sees no GPU; `isobench doctor` says why") from error
        self.xp, self.on_gpu = jax.numpy, platform == "cuda"
        self.last = self.first = self.empty(1)
        return f"JAX {jax.__version__}"

    def dtype(self, code: str) -> Any:
        return np.dtype(getattr(self.xp, code) if code in BEYOND_NUMPY else code)

    def ways(self, call: Call) -> list[Way]:
        xp, (code, shape) = self.xp, call["arrays"][-1]
        dtype, precision = self.dtype(code), "tensorfloat32" if call["tf32"] else "highest"
        wide = dtype if dtype.kind == "i" else xp.promote_types(dtype, xp.float32)
        sums = None if is_plain(call) and not widens(call) else wide

        def multiply(a: Array, b: Array, c: Array) -> Array:
            a, b = operands(call, a, b)
            product = xp.matmul(a, b, precision=precision, preferred_element_type=sums)
            return scaled(call, product, c.astype(product.dtype)).astype(dtype)

        functions: dict[str, Way] = {
            "permute": lambda a, _: a.transpose(call["perm"]).copy(),
            "gather": lambda a, index, _: a.take(index, call["axis"], mode="clip"),
            "nanfill": lambda _: xp.full(shape, math.nan, dtype),
            "ceiling": lambda a, _: a.sum(1, dtype),
            "gemm": multiply,
        }
        function = functions.get("gather" if call["op"] == "broadcast" else call["op"])
        if function is None:
            raise Skip(f"{self.library} has no call for that")
        shapes = [tuple(shape) for _, shape in call["arrays"]]
        return [self.jax.jit(lambda *arrays: function(*map(fit, arrays, shapes)))]

    def retyped(self, array: Array, dtype: Any) -> Array:
        # Its view of complex numbers does arithmetic, which loses subnormals.
        if "c" in (dtype.kind, array.dtype.kind):
            return self.xp.asarray(np.asarray(array).view(dtype))
        return array.view(dtype)

    def write(self, to: int, offset: int, data: Array) -> None:
        old = self.arrays[to]
        data = data.view(old.dtype)
        if data.size == old.size:
            # On the processor, device_put may go on using the host's memory.
            uploads = self.on_gpu and isinstance(data, np.ndarray)
            new = (self.jax.device_put if uploads else self.xp.array)(data.reshape(old.shape))
        else:
            update = self.jax.lax.dynamic_update_slice
            new = update(old.reshape(-1), data, (offset // old.itemsize,)).reshape(old.shape)
        self.arrays[to] = self.last = new

    def read(self, source: int, offset: int, to: Array) -> None:
        part = self.arrays[source]
        if len(to) < part.nbytes:
            start, size = offset // part.itemsize, len(to) // part.itemsize
            part = self.jax.lax.dynamic_slice(part.reshape(-1), (start,), (size,))
        self.afterwards["read"] = partial(assign, to, np.asarray(part).reshape(-1).view(np.uint8))

    def fill(self, array: int, byte: int) -> Action:
        return lambda: self.write(array, 0, self.xp.full(self.arrays[array].nbytes, byte, np.uint8))

    def synchronize(self) -> None:
        self.last.block_until_ready()

    def release_memory(self) -> None:
        self.synchronize()
        self.last = self.first = self.empty(1)

    # It has no events. On a GPU, a span runs from the end of the work before it to its own end.
    def open_span(self) -> None:
        if not self.on_gpu:
            self.synchronize()
        self.first, self.marked = self.last, perf_counter()

    def start_span(self) -> None:
        self.was_late = self.on_gpu and self.first.is_ready()
        if self.on_gpu and not self.was_late:
            self.first.block_until_ready()
            self.marked = perf_counter()

    def close_span(self) -> tuple[float, bool]:
        submitting = perf_counter() - self.marked
        elapsed, _ = super().close_span()
        return elapsed, self.was_late or self.on_gpu and submitting > 0.85 * elapsed


def assign(array: Array, value: Array) -> Array:
    array[...] = value
    return array


def fit(array: Array, shape: tuple[int, ...]) -> Array:
    """The start of an array, in this shape."""
    return array.reshape(-1)[: math.prod(shape)].reshape(shape)


def is_plain(call: Call) -> bool:
    return (call["alpha"], call["beta"]) == (1, 0)


def widens(call: Call) -> bool:
    return bool(call["arrays"][0][0] != call["arrays"][-1][0])


def operands(call: Call, a: Array, b: Array) -> list[Array]:
    return [x.swapaxes(-1, -2) if t else x for x, t in zip((a, b), call["transposes"])]


def scaled(call: Call, product: Array, c: Array) -> Array:
    product = product if call["alpha"] == 1 else call["alpha"] * product
    return product if call["beta"] == 0 else product + call["beta"] * c


FRAMEWORKS = {
    "numpy": NumPy,
    "torch": Torch,
    "torch-compile": TorchCompile,
    "cupy": CuPy,
    "jax": Jax,
}


def main(name: str, platform: str, index: str, card: str, shared: str) -> None:
    channel, framework = socket.socket(fileno=0).makefile("rw"), None

    def answer(line: str) -> dict[str, Any]:
        global np
        nonlocal framework
        if framework:
            return framework.run(json.loads(line))
        np = import_module("numpy")
        framework = FRAMEWORKS[name](platform, int(index), card)
        framework.shared = np.frombuffer(mmap.mmap(os.open(shared, os.O_RDWR), 0), np.uint8)
        return {"library": framework.library, "pins": framework.pins, "records": framework.records}

    line = "\n"
    while line:
        try:
            reply = answer(line)
        except ModuleNotFoundError as error:
            reply = {"skip": f"this Python has no {error.name}; name another with --python"}
        except (Skip, NotImplementedError) as error:
            reply = {"skip": str(error).split("\n")[0]}
        except Exception as error:  # noqa: BLE001 - it fails one case, with these words
            kind = "skip" if "out of memory" in str(error).lower() else "error"
            reply = {kind: f"{type(error).__name__}: {error}".split("\n")[0]}
        print(json.dumps(reply), file=channel, flush=True)
        line = channel.readline()


main(*sys.argv[1:])
