"""The order in which the embedded model takes its work."""

import asyncio
import threading

import pytest

from logitext.models.local.batching import Batcher
from logitext.models.priority import low_priority, rank_for, ranked


@pytest.fixture
def busy(monkeypatch):
    """The ranks that keep later ones waiting, which they do until the test clears them."""
    monkeypatch.setattr("logitext.models.priority._GRACE_SECONDS", 1000)
    monkeypatch.setattr("logitext.models.priority._busy_until", ranks := {})
    return ranks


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


def test_work_of_low_priority_also_waits_for_another_run(busy):
    network = Network()

    async def run():
        live = network.batcher().submit("held", 1)
        with low_priority():
            slow = network.batcher().submit("later", 1)
        await asyncio.wait([slow], timeout=0.1)
        network.release.set()
        await live
        busy.clear()
        await slow

    asyncio.run(run())

    assert network.ran == ["held", "later"]


class Interruptible(Network):
    """As a real network, it raises when it is told to stop."""

    def _work(self, jobs, stop):
        if jobs == ["held"]:
            self.holding.set()
            while not self.release.wait(0.001):
                if stop.terminate:
                    self.ran.append("interrupted")
                    raise RuntimeError
        self.ran += jobs
        return jobs


@pytest.mark.parametrize("later", [lambda: ranked(rank_for(3000)), low_priority])
def test_a_short_message_interrupts_later_work_and_keeps_it_out_between_its_questions(
    later, busy, monkeypatch
):
    monkeypatch.setattr("logitext.models.local.batching._LEAST_WAIT_SECONDS", 1000)
    network = Interruptible()

    async def run():
        batcher = network.batcher()
        with later():
            slow = batcher.submit("held", 1)
        await asyncio.to_thread(network.holding.wait)
        with ranked(rank_for(49)):
            await batcher.submit("first", 9)
            network.release.set()
            await asyncio.sleep(0.05)
            await batcher.submit("second", 9)
        busy.clear()  # as when its moment has passed
        return await slow

    assert asyncio.run(run()) == "held"
    assert network.ran == ["interrupted", "first", "second", "held"]


@pytest.mark.usefixtures("busy")
def test_a_stream_of_short_messages_starves_the_background_but_no_long_message(monkeypatch):
    monkeypatch.setattr("logitext.models.local.batching._LEAST_WAIT_SECONDS", 0.02)
    network = Network()

    async def run():
        batcher = network.batcher()
        with low_priority():
            batcher.submit("background", 1)
        with ranked(rank_for(3000)):
            long = asyncio.gather(*(batcher.submit("slice", 1) for _ in range(3)))
        async with asyncio.timeout(30):
            with ranked(rank_for(49)):
                while not long.done():
                    await batcher.submit("short", 1)
                await batcher.close()

    asyncio.run(run())

    assert set(network.ran) == {"short", "slice"}


def test_a_batch_whose_callers_have_all_gone_is_interrupted():
    network = Interruptible()

    async def run():
        batcher = network.batcher()
        gone = batcher.submit("held", 1)
        await asyncio.to_thread(network.holding.wait)
        gone.cancel()
        await asyncio.wait_for(batcher.submit("wanted", 1), 30)

    asyncio.run(run())

    assert network.ran == ["interrupted", "wanted"]
