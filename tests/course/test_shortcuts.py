"""What is left out on later seeds, seen by watching the runs that a marker makes."""

import types
from pathlib import Path

import pytest

from swingy_jax.course.marking import runner
from swingy_jax.course.marking.marker import Marker
from swingy_jax.course.marking.marks import Job, Terms
from swingy_jax.course.marking.runner import Runner
from swingy_jax.course.programs import supervising
from swingy_jax.course.programs.messages import Failure, Plan, Report
from swingy_jax.course.results.rows import result_of
from swingy_jax.course.submissions.layouts import read_one_file
from swingy_jax.course.submissions.overrides import Override


def job_for(file):
    submission, _ = read_one_file(Path(file).absolute(), Path.cwd())
    Path("marker").mkdir()
    terms = Terms(games=3, seeds=2, max_trees=3)
    return Job(submission, Override(), terms, None, 50, {}, False, False, Path("marker").absolute())


@pytest.fixture(autouse=True)
def no_fork(monkeypatch):
    """This process has JAX's threads. It also tries on Linux the way that other systems start a program."""
    monkeypatch.setattr(supervising, "CAN_FORK", False)


def test_a_slow_statement_is_paid_for_once_unless_the_agent_needs_it(student, monkeypatch):
    student.write(
        "a.ipynb",
        "from time import sleep",
        "sleep(0.2)",
        "TABLE = [300]",
        "sleep(0.2) or globals()['TAB' + 'LE'].append(18)",
        student.rule(margin="TABLE[-1]"),
        student.loop(),
        "run_games(Learner())",
        "sleep(0.2)",
    )
    runs, run = {}, Runner.run

    def watched(self, program, seed, plan, negate_rewards=False):
        runs[seed] = run(self, program, seed, plan, negate_rewards)
        return runs[seed]

    monkeypatch.setattr(Runner, "run", watched)
    marks, _ = Marker(job_for("a.ipynb")).mark()
    assert min(max(seed.scores) for seed in marks.seeds) == 3
    assert [{1, 3, 8} & set(runs[seed].seconds) for seed in (0, 1)] == [{3}, {3}]


def test_statements_that_hang_dont_use_up_the_students_time(student, monkeypatch):
    job = job_for(student.write("a.py", *["while True: pass"] * 6, student.rule()))
    clock, supervise = [0.0], supervising.supervise

    def hang_at_once(order, folder, limits):
        if hanging := set(range(6)) - order.plan.skipped:
            clock[0] += limits.stall
            return Report(step=min(hanging), stopped="stood still", stalled=True)
        assert clock[0] < limits.deadline
        return supervise(start(order), folder, supervising.Limits(60))

    start = supervising.start
    monkeypatch.setattr(supervising, "start", lambda order: order)
    monkeypatch.setattr(supervising, "supervise", hang_at_once)
    monkeypatch.setattr(runner, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
    marks, _ = Marker(job._replace(terms=job.terms._replace(seeds=1, timeout=200))).mark()
    assert marks.status == "ok"


@pytest.mark.parametrize(("seeds_in_time", "passed"), [(0, False), (1, True)])
def test_a_student_who_has_passed_enough_seeds_when_time_runs_out_passes(student, monkeypatch, seeds_in_time, passed):
    job, run = job_for(student.write("a.py", student.rule()))._replace(pass_mark=2), Runner.run

    def run_out(self, program, seed, *more):
        if seed == seeds_in_time:
            raise supervising.OutOfTime
        return run(self, program, seed, *more)

    monkeypatch.setattr(Runner, "run", run_out)
    marks, _ = Marker(job).mark()
    result = result_of(job.submission.students[0], job.submission, marks, Terms(seeds=2))
    assert (result["status"], result["passed"], result["mean_score"]) == ("timed out", passed, None)


def test_a_full_disk_is_our_error_but_a_program_cant_just_say_so(student, monkeypatch):
    running = Runner(job_for(student.write("a.py", student.rule())))
    program = running.read("a.py")
    monkeypatch.setattr(supervising, "start", lambda order: None)
    monkeypatch.setattr(supervising, "supervise", lambda *_: Report(failures=[Failure(0, "No space", True)]))
    assert running.run(program, 0, Plan()).failures

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(OSError, match="No space"):
        running.run(program, 0, Plan())
