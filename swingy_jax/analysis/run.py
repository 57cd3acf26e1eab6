"""A finished study as users get it."""

import dataclasses

from swingy_jax.studies import run as stored
from swingy_jax.studies.run import RunSource, StoredRun


class Run(StoredRun):
    """A finished study: its results, its policies, and tables and figures of them."""


def load_run(source: RunSource) -> Run:
    """Open a run folder."""
    run = stored.load_run(source)
    if isinstance(run, Run):
        return run
    return Run(**{field.name: getattr(run, field.name) for field in dataclasses.fields(run)})
