"""Workers on a Dask cluster, and a local cluster for users who have none."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from multiprocessing import resource_tracker
from operator import call
from typing import Any, TypeVar
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import (
    Client,
    KilledWorker,
    LocalCluster,
    WorkerPlugin,
    as_completed,
    fire_and_forget,
)
from distributed.utils import get_mp_context
from more_itertools import first

from framesift.errors import BadValueError, ServiceError
from framesift.execution.process import keep_freed_memory
from framesift.execution.progress import announce

J = TypeVar("J")
T = TypeVar("T")

MOST_LOCAL_WORKERS = 8  # each holds a copy of torch and of the network
GPU = "GPU"  # the resource that a worker declares with dask worker --resources GPU=1
CONNECT_SECONDS = 10
WORKER_SECONDS = 300  # an autoscaler may have to start a machine


class KeepFreedMemory(WorkerPlugin):
    """Dask has its workers give memory back at once, which doubles the time of a pass."""

    name, idempotent = "framesift-memory", True

    def setup(self, worker: object) -> None:
        keep_freed_memory()


class DaskWorkers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.count = max(1, sum(client.nthreads().values()))
        self.fan_out: Callable[..., Iterable[Any]] = self._map

    def completed(
        self,
        function: Callable[[J], T],
        jobs: Sequence[J],
        *,
        wants_gpu: bool = False,
        crashed: Callable[[J], T] | None = None,
    ) -> Iterator[T]:
        run = partial(self._run, function, self._gpu_placement() if wants_gpu and jobs else {})
        suspects: list[J] = []
        with _worker_faults():
            yield from run(jobs, suspects)
            # Dask blames every job that a dead worker held, so each gets a try on its own.
            for job in suspects:
                confirmed: list[J] = []
                yield from run([job], confirmed)
                if confirmed and crashed is None:
                    raise ServiceError("a job keeps killing its Dask worker: give it more memory")
                if confirmed and crashed:
                    yield crashed(job)

    def threads_each(self, jobs: int) -> None:
        return None

    def _run(
        self, function: Callable[[J], T], place: dict[str, Any], jobs: Sequence[J], crashed: list[J]
    ) -> Iterator[T]:
        # Dask computes a dead worker's results anew, unless their futures have been released.
        waiting = dict(
            zip(self._client.map(function, jobs, pure=False, **place), jobs, strict=True)
        )
        for future in as_completed(waiting, loop=self._client.loop):
            job = waiting.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                crashed.append(job)

    def _map(self, function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
        lists = list(map(list, columns))
        shared: Any = function
        name = f"{getattr(function, '__name__', 'job')}-{uuid4().hex}"
        with _worker_faults():
            # Send the function's bound data, such as the picks, to each worker once. As a task's
            # result it survives a worker's death, unlike scattered data. With only a few jobs,
            # Dask would run them all on the worker that holds it.
            if len(lists[0]) > 2 * self.count:
                shared = self._client.submit(first, [function], pure=False)
            futures = self._client.map(call, [shared] * len(lists[0]), *lists, pure=False, key=name)
            return self._client.gather(futures)

    def _gpu_placement(self) -> dict[str, Any]:
        """Check for a GPU first: a job that needs a resource that no worker has waits for ever."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        if any(worker["resources"].get(GPU) for worker in workers):
            return {"resources": {GPU: 1}}
        ask = partial(self._client.submit, find_device, pure=False, allow_other_workers=True)
        devices = {address: ask(workers=[address]) for address in self._client.nthreads()}
        with _worker_faults():
            places = [address for address, device in devices.items() if device.result() == "cuda"]
        return {"workers": places, "allow_other_workers": True} if places else {}


@contextmanager
def dask_workers(scheduler: str | None, count: int | None = None) -> Iterator[DaskWorkers]:
    """Use the Dask cluster at an address, or with None a temporary local one."""
    with cluster_at(scheduler, count) as address, connect(address) as workers:
        yield workers


def cluster_at(scheduler: str | None, count: int | None) -> AbstractContextManager[str]:
    return nullcontext(scheduler) if scheduler else local_cluster(count)


@contextmanager
def connect(address: str) -> Iterator[DaskWorkers]:
    if address.rpartition("://")[0] not in ("", "tcp", "tls"):
        raise BadValueError(f"`scheduler=` must look like tcp://HOST:8786, not {address}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        client.register_plugin(KeepFreedMemory())
        announce("Waiting for a Dask worker")
        fire_and_forget(client.submit(int, pure=False))  # an autoscaler acts on pending work
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError as error:
            raise ServiceError(f"the Dask cluster at {address} has no worker: start one") from error
        yield DaskWorkers(client)


@contextmanager
def local_cluster(count: int | None = None) -> Iterator[str]:
    """Run a cluster on loopback, and give its address. Workers × threads = cores."""
    count = count or min(CPU_COUNT, MOST_LOCAL_WORKERS)
    threads = max(1, CPU_COUNT // count)
    settings: dict[str, Any] = {
        f"distributed.nanny.pre-spawn-environ.{library}_NUM_THREADS": threads
        for library in ("OMP", "MKL", "OPENBLAS")
    }
    settings["distributed.worker.profile.enabled"] = False  # for a dashboard, and there is none
    if sys.platform == "linux":  # elsewhere, it is not safe to fork after these imports
        settings["distributed.worker.multiprocessing-method"] = "forkserver"
    with dask.config.set(settings), ExitStack() as stack:
        # Workers fork from one process that has imported torch, as do their replacements.
        get_mp_context().set_forkserver_preload(["framesift.execution.worker_imports"])
        with _ctrl_c_deferred(), _environment_restored():
            cluster = LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,  # most of a worker's memory is torch's, which Dask cannot spill
                silence_logs=logging.CRITICAL,
                preload=["framesift.execution.quiet_worker"],
            )
            stack.enter_context(cluster)
        yield cluster.scheduler_address


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Defer Ctrl-C until the end. Processes started meanwhile never get it from the terminal."""
    resource_tracker.ensure_running()  # its start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask passes variables to its workers by setting them in this process."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def find_device() -> str:
    from framesift.models.devices import best_device

    return best_device()


@contextmanager
def _worker_faults() -> Iterator[None]:
    try:
        yield
    except (KilledWorker, CancelledError) as error:
        raise ServiceError(f"the Dask cluster failed, so run again: {error}") from error
