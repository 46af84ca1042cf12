"""How one agent's attempts at a task have gone. Pure."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_BLOCKS = 8
MOST_STALLS = 2
_MOST_REMEMBERED = 5000


class Best(NamedTuple):
    """Both counts of failing tests are needed: the suite first runs, and can first fail, once the checks pass."""

    met: int
    failing_then: int  # the fewest with that many conditions met
    failing_ever: int

    def including(self, met: int, failing: int) -> "Best":
        most, fewest = max((self.met, -self.failing_then), (met, -failing))
        return Best(most, -fewest, min(self.failing_ever, failing))


class Counts(NamedTuple):
    blocks: int = 0
    tries: int = 0  # stops since the last progress, with the one that made it
    best: Best | None = None
    let_go_at: str | None = None  # the source's tree when the agent gave up or was escalated
    sent_back: tuple[str, ...] = ()  # what the agent has been told once, and is not blocked for again

    @property
    def is_stalled(self) -> bool:
        return self.tries > MOST_STALLS

    def may_be_the_last_block(self, most_blocks: int) -> bool:
        return self.tries >= MOST_STALLS or self.blocks >= most_blocks

    def after_result(self, met: int, failing: int) -> "Counts":
        best = self.best.including(met, failing) if self.best else Best(met, failing, failing)
        return self.after_nothing() if best == self.best else self._replace(tries=1, best=best)

    def after_nothing(self) -> "Counts":
        return self._replace(tries=self.tries + 1)

    def after_block(self, news: Iterable[str] = ()) -> "Counts":
        return self._replace(blocks=self.blocks + 1, sent_back=(*self.sent_back, *sorted(news))[-_MOST_REMEMBERED:])

    def anew(self, let_go_at: str | None = None) -> "Counts":
        return Counts(let_go_at=let_go_at, sent_back=self.sent_back)
