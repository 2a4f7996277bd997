"""A served assistant's replies are kept only so that an interrupted run can resume.

What answers behind a URL can change at any time, and finding that out is what the run is for.
A run that reached its end is never resumed, even if requests failed: mending those often changes
the assistant.
"""

import logging
import time
from collections.abc import Mapping
from itertools import count

from judgekit.judges.cache import CachedJudge
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Judge
from judgekit.judges.registry import is_embedded
from judgekit.run.options import JudgeRef
from judgekit.run.session import Session
from judgekit.run.settings import is_named
from judgekit.store.sqlite import Store
from judgekit.values import digest

log = logging.getLogger(__name__)

RESUME_SECONDS = 24 * 3600


class Checkpoint:
    """The replies of one attempt at a run, which `inputs` tell from other runs.

    The store only grows, so attempts are numbered, and each has a mark for its start and its end.
    """

    def __init__(self, session: Session, *inputs: object) -> None:
        self._session, self._store, run = session, session.store, digest(*inputs)
        for number in count():
            self._attempt = run, number
            started = self._get("started")
            recent = started and time.time() - float(started) < RESUME_SECONDS
            if started is None or (recent and not self._get("finished")):
                break
        self._resumes = started is not None
        self.add_replies("checkpoint", {"started": str(time.time())})

    async def open(self, model: JudgeRef, config: JudgeConfig) -> Judge:
        """The fingerprint of an embedded model, or of the caller's `Judge`, shows any change."""
        judge = await self._session.judge(model, config)
        if is_named(model) and not is_embedded(config) and isinstance(judge, CachedJudge):
            return CachedJudge(judge.inner, await judge.identify(), self)
        return judge

    def finish(self, store: Store) -> None:
        """The store is given again, since a run may outlast the session that began it."""
        store.add_reply(digest(self._attempt, "finished"), "checkpoint", "yes")

    def reply(self, key: str) -> str | None:
        if (reply := self._get(key)) and self._resumes:
            self._resumes = False
            log.warning(
                "Resuming an interrupted run with the replies that it got. If the assistant has "
                "changed since, run the command once more after this one ends."
            )
        return reply

    def add_replies(self, judge: str, replies: Mapping[str, str]) -> None:
        self._store.add_replies(judge, {digest(self._attempt, k): v for k, v in replies.items()})

    def _get(self, key: str) -> str | None:
        return self._store.reply(digest(self._attempt, key))
