"""Marking several submissions at once, with a worker on each core."""

import concurrent.futures
import contextlib
import pickle
import queue
from collections.abc import Generator, Sequence

import psutil

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.resources import core_count
from swingy_jax.course.marking.marks import Job
from swingy_jax.course.programs.confinement import clean_environment
from swingy_jax.course.programs.scratch import Scratch, kill_family

_WORKER = "swingy_jax.course.marking.worker"
_WAIT_SECONDS = 0.5  # on Windows, Ctrl-C doesn't end a wait


def mark_all(jobs: Sequence[Job], scratch: Scratch) -> Generator[Job | None]:
    """Each job once its files are in its folder, and None now and then."""
    workers = [scratch.start(_WORKER, clean_environment(scratch.path)) for _ in range(min(core_count(), len(jobs)))]
    idle = queue.SimpleQueue[psutil.Popen]()
    for worker in workers:
        idle.put(worker)

    def mark(job: Job) -> Job:
        job.folder.mkdir()
        worker = idle.get()
        try:
            pickle.dump(job, worker.stdin)
            worker.stdin.flush()
            problem = pickle.load(worker.stdout)
        except OSError, EOFError, ValueError:
            problem = "a marking process died; the machine may be out of memory"
        finally:
            idle.put(worker)
        if problem:
            raise SwingyError(
                f"grading stopped at {job.submission.students[0].name}, through no fault of theirs: {problem}"
            )
        return job

    threads = concurrent.futures.ThreadPoolExecutor(max(len(workers), 1))
    try:
        waiting = {threads.submit(mark, job) for job in jobs}
        while waiting:
            done, waiting = concurrent.futures.wait(waiting, _WAIT_SECONDS, concurrent.futures.FIRST_COMPLETED)
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield future.result()
            yield None
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            kill_family(worker)
        threads.shutdown()
        for worker in workers:
            with contextlib.suppress(OSError):
                worker.communicate()
