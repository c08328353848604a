"""Running the blocks of a scan here, in other processes, or on a Dask cluster. Answers come in the blocks' order."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import islice
from numbers import Integral
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._scan.job import Answers, Job
from certlogit._scan.sources import ColumnRange

Results = Generator[tuple[ColumnRange, Answers], None, None]
Runner = Callable[[Job, Iterator[ColumnRange]], Results]

CONNECT_SECONDS = 10
WORKER_SECONDS = 600  # a cluster that starts its workers on demand can take minutes
AHEAD = 4  # blocks under way for each thread, which bounds what waits in memory


def choose_runner(n_jobs: int | None, scheduler: Any, blocks: int) -> Runner:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of processes, or -1 for one on each core, but it is {n_jobs!r}.")
    if scheduler is not None:
        if n_jobs not in (None, 1):
            raise InputError("Give n_jobs or scheduler, not both: a cluster sets its own number of workers.")
        return partial(_on_cluster, require("distributed", "cluster", "Running on a Dask cluster"), scheduler)
    return _here if n_jobs in (None, 1) or blocks == 1 else partial(_in_processes, int(n_jobs or 1), blocks)


def _here(job: Job, pieces: Iterator[ColumnRange]) -> Results:
    for piece in pieces:
        yield piece, job.run(piece.width, piece.load)


def _in_processes(n_jobs: int, blocks: int, job: Job, pieces: Iterator[ColumnRange]) -> Results:
    import joblib

    n_jobs = min(joblib.effective_n_jobs(n_jobs), blocks)
    parallel = joblib.Parallel(n_jobs, "loky", return_as="generator", batch_size=1, max_nbytes=None)
    waiting: deque[ColumnRange] = deque()

    def tasks(path: Path) -> Iterator[Any]:
        for piece in pieces:
            waiting.append(piece)
            yield joblib.delayed(_run_stored)(path, _Submitted(piece))

    with TemporaryDirectory(prefix="certlogit-") as folder:  # only its owner can enter it
        (path := Path(folder, "job")).write_bytes(pickle.dumps(job))
        results = parallel(tasks(path))
        try:
            for answers in results:
                yield waiting.popleft(), answers
        except BrokenExecutor as error:
            raise InputError(
                "A worker process was killed, most often for want of memory. With an output file (output= or "
                "--output), run the same scan again to resume from its last stored block; without one it starts "
                "afresh. Fewer processes (n_jobs= or --n-jobs) need less memory."
            ) from error
        finally:
            with warnings.catch_warnings(action="ignore"):  # of the blocks that an interruption cancels
                results.close()


def _run_stored(path: Path, block: "_Submitted") -> Answers:
    return block(_stored_job(path))


@lru_cache(maxsize=1)
def _stored_job(path: Path) -> Job:
    """Read once by each process: sending it with every block would slow them all."""
    job: Job = pickle.loads(path.read_bytes())
    return job


def _on_cluster(dask: Any, scheduler: Any, job: Job, pieces: Iterator[ColumnRange]) -> Results:
    waiting: deque[tuple[ColumnRange, Any]] = deque()
    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, dask.Client) else stack.enter_context(_connect(dask, scheduler))
        stack.callback(waiting.clear)  # a future that is let go is cancelled
        # A task, unlike scattered data, can be made again when the worker that held it dies.
        shared = _submit(client, pickle.loads, pickle.dumps(job))
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
            while True:
                room = AHEAD * max(sum(client.nthreads().values()), 1) - len(waiting)
                for piece in islice(pieces, max(room, 0)):
                    waiting.append((piece, _submit(client, call, _Submitted(piece), shared)))
                if not waiting:
                    return
                piece, future = waiting.popleft()
                yield piece, future.result()
        except TimeoutError as error:
            raise InputError(f"No worker joined the cluster in {WORKER_SECONDS} seconds. Start some.") from error
        except (dask.KilledWorker, dask.CancelledError, OSError) as error:
            raise InputError(
                f"The cluster could not finish a block ({type(error).__name__}: {error}). Check its workers' logs and "
                "memory; a scan with an output file resumes when it is run again."
            ) from error


class _Submitted:
    """Opaque to Dask, which would search tuples and lists for the names of its tasks."""

    def __init__(self, piece: ColumnRange) -> None:
        self.width, self.load = piece.width, piece.load

    def __call__(self, job: Job) -> Answers:
        return job.run(self.width, self.load)


def _connect(dask: Any, scheduler: Any) -> Any:
    if not (scheduler and isinstance(scheduler, str)) and not hasattr(scheduler, "scheduler_address"):
        raise InputError(f"scheduler must be an address such as tcp://host:8786, or a Client, not {scheduler!r:.60}.")
    try:
        return dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler!r}: {error}.") from error


def _submit(client: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *arguments, pure=False)
