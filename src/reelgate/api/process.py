"""Run the API's work in a process of its own.

Prefect, DVC, Ray and BentoML are set up through the environment and the current folder, and PyTorch and OpenCV have
settings for the whole process. None of that may touch a caller's notebook. The standard library's process pools do not
serve: they run the caller's script again, and pass on neither progress nor Ctrl-C.
"""

import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import wraps
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from reelgate.components.common import progress
from reelgate.components.common.environment import prepare_process
from reelgate.components.common.errors import ReelgateError

Method = TypeVar("Method", bound=Callable[..., Any])
Value = TypeVar("Value")

_ours = False


def take_over_process() -> None:
    """From here on the API works in this process, which belongs to reelgate."""
    global _ours
    _ours = True
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that child processes are stopped too
    prepare_process()


def isolated(method: Method) -> Method:
    """Each call gets a new process. The method's object, its arguments and its results must be picklable."""

    def items(self: Any, *arguments: Any, **options: Any) -> Iterator[Any]:
        with closing(Process(self.log)) as process:
            yield from process.stream(wrapper, self, *arguments, **options)

    @wraps(method)
    def wrapper(self: Any, *arguments: Any, **options: Any) -> Any:
        if _ours:
            return method(self, *arguments, **options)
        results = items(self, *arguments, **options)
        return results if inspect.isgeneratorfunction(method) else _only(results)

    return cast(Method, wrapper)


def _only(results: Iterator[Value]) -> Value:
    (result,) = results
    return result


class Process:
    """It starts at its first call, and ends when it is closed, dropped or interrupted, or when its caller ends."""

    def __init__(self, log: Path | None) -> None:
        self._log, self._lock = log, threading.Lock()
        self._end: weakref.finalize | None = None

    def __reduce__(self) -> tuple[type, tuple[Path | None]]:
        return Process, (self._log,)

    def call(self, work: Callable[..., Value], *arguments: Any) -> Value:
        return work(*arguments) if _ours else _only(self.stream(work, *arguments))

    def stream(self, work: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
        """What the work yields, or the one thing that it returns."""
        request = pickle.dumps((work, arguments, options))
        with self._lock:
            if not (self._end and self._end.alive):
                self._start()
            try:
                self._pipe.send_bytes(request)
                while (message := self._pipe.recv())[0] != "end":
                    if message[0] == "progress":
                        progress.emit(message[1])
                    else:
                        yield message[1]
            except (EOFError, ConnectionError):
                self.close()
                cause = f"reelgate's process ended with status {self._child.returncode}"
                log = f" See {self._log}." if self._log else ""
                raise ReelgateError(f"{cause}: memory ran out, or a file crashed the decoder.{log}") from None
            except BaseException:
                self.close()
                raise
            finally:
                progress.clear()
        if error := message[1]:
            raise error

    def close(self) -> None:
        if self._end:
            self._end()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs, (self._log or Path(os.devnull)).open("ab") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as process; process.serve({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the caller, who then closes the pipe
            )
        self._end = weakref.finalize(self, _end, self._pipe, self._child, os.getpid())


def _end(pipe: Connection, child: subprocess.Popen, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of the caller, which holds the pipe open too
        with suppress(OSError):
            pipe.send_bytes(b"")
        pipe.close()
        child.wait()


def serve(descriptor: int) -> None:
    """The other end of a `Process`."""
    take_over_process()
    os.set_inheritable(descriptor, False)
    pipe, sending, requests, working = Connection(descriptor), threading.Lock(), SimpleQueue[bytes](), threading.Event()

    def send(*message: Any) -> None:
        with sending, suppress(OSError):
            pipe.send(message)

    def listen() -> None:
        with suppress(EOFError, OSError):
            while request := pipe.recv_bytes():
                working.set()
                requests.put(request)
        requests.put(b"")
        if working.is_set():
            os.kill(os.getpid(), signal.SIGTERM)

    progress.listener = lambda event: send("progress", event)
    threading.Thread(target=listen, daemon=True).start()
    with suppress(KeyboardInterrupt):
        while request := requests.get():
            error: Exception | None = None
            try:
                work, arguments, options = pickle.loads(request)
                result = work(*arguments, **options)
                for item in result if isinstance(result, Generator) else [result]:
                    send("item", item)
            except (ReelgateError, OSError, TypeError) as known:
                error = known
            except Exception:  # a library's own may not survive pickling, or would make the caller import it
                error = RuntimeError(traceback.format_exc())
            working.clear()
            send("end", error)
