"""What a study needs of a pool of runs, whether they are compiled or in plain Python."""

from typing import Protocol

from swingy_jax.training.records import Record


class TrainingPool(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def cores(self) -> int: ...

    @property
    def runs_done(self) -> float:
        """Counting those under way by their share of the budget."""

    @property
    def ticks_played(self) -> int: ...

    @property
    def evaluating(self) -> float | None:
        """The share that is done of an evaluation under way."""

    def advance(self) -> None:
        """Work for a fraction of a second."""

    def take_finished(self) -> list[Record]: ...

    def under_way(self) -> list[Record]:
        """The curves so far of the runs that are in training."""

    def unfinished(self) -> list[Record]:
        """All that is needed to go on with them."""

    def close(self) -> None: ...
