"""The order in which the embedded model takes its work."""

import asyncio
import threading

from logitext.models.local.batching import Batcher
from logitext.models.priority import low_priority


class Network:
    """Runs one job a batch, and holds the job called `held` until it is released."""

    def __init__(self):
        self.ran, self.holding, self.release = [], threading.Event(), threading.Event()

    def batcher(self):
        return Batcher(self._work, asyncio.Lock(), most_jobs=1, most_tokens=100)

    def _work(self, jobs, stop):
        if jobs == ["held"]:
            self.holding.set()
            self.release.wait(30)
        self.ran += jobs
        return jobs


def test_work_of_low_priority_gives_way_after_the_batch_that_has_begun():
    network = Network()

    async def run():
        batcher = network.batcher()
        with low_priority():
            slow = [batcher.submit(job, 1) for job in ("held", "dropped", "later")]
        await asyncio.to_thread(network.holding.wait)
        live = batcher.submit("live", 9)
        slow[1].cancel()
        network.release.set()
        await asyncio.wait([live, *slow])

    asyncio.run(run())

    assert network.ran == ["held", "live", "later"]


def test_work_of_low_priority_also_waits_for_another_run():
    network = Network()

    async def run():
        live = network.batcher().submit("held", 1)
        with low_priority():
            slow = network.batcher().submit("later", 1)
        await asyncio.wait([slow], timeout=0.1)
        network.release.set()
        await asyncio.wait([live, slow])

    asyncio.run(run())

    assert network.ran == ["held", "later"]
