"""The decorators that every compiled function uses, and their cache on disk."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: NaN tests stay true and sums keep their order.
_EXACT = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz", "arcp"}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_STAMP = hashlib.sha256(_SOURCES + numba.__version__.encode()).hexdigest()


class _CheckedFiles(caching.IndexDataCacheFile):
    """Numba's index and data files, where anything stale or damaged is a miss.

    Numba writes the index first and reuses the names of old data files, so a write that fails
    leaves a new key pointing at old code. Here each entry is signed with its key and its content.
    """

    def save(self, key: Any, data: Any) -> None:
        code = serialize.dumps(data)
        super().save(key, (_signature(key, code), code))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # a damaged pickle can raise anything
            signature, code = super().load(key)
            if signature == _signature(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return dict(super()._load_index())
        return {}  # so that the next save writes a sound one


def _signature(key: Any, code: bytes) -> bytes:
    return hashlib.sha256(repr(key).encode() + code).digest()


class _CoreCache(caching.FunctionCache):
    """Numba's cache, keyed on all of `core/`: its own misses an edit to a callee's file."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, _STAMP)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _STAMP, numba.config.BOUNDSCHECK)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy's BLAS, a third of a short run.
        # Cached code needs only the runtime.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a recompile, not the result
            super().save_overload(signature, result)


def _compile(function: Function, fastmath: set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _CoreCache(function)
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    return _compile(function, _EXACT)


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, but LLVM may reorder float sums, which lets it vectorise them."""
    return _compile(function, _REORDERED)


def inlined(function: Function) -> Function:
    """Mark a helper that is inlined into compiled callers and stays plain Python elsewhere."""
    options = {"error_model": "numpy", "fastmath": _EXACT, "forceinline": True, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


@contextlib.contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything inside the block is not in the cache."""

    class Listener(event.Listener):
        notified = False

        def on_start(self, _: event.Event) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def is_cuda_simulated() -> bool:
    return bool(numba.config.ENABLE_CUDASIM)
