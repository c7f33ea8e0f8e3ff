"""Sources that pause or never end. A result that waited for a later event would hang these tests."""

import itertools
import math
import os
import queue
import struct
import threading

import numpy as np
import pytest
import sagitta


def echo(**options):
    return sagitta.Job("demo", device="cpu", batch=100, **options)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_feed_that_waits_for_each_result(threads):
    results = queue.Queue()

    def feed():
        for x in range(3):
            yield {"hits": {"x": [x]}}
            assert results.get(timeout=60) == [x]

    job = echo(feed=feed(), keep="hits", threads=threads)
    for batch in job:
        results.put(batch["hits"]["x"].tolist())
    assert job.report["events"] == 3


@pytest.mark.parametrize("threads", [1, 3])
def test_a_pipe_whose_writer_waits_for_each_result(tmp_path, demo_file, threads):
    os.mkfifo(tmp_path / "pipe")
    job = echo(input=tmp_path / "pipe", conditions=demo_file, keep="raw", threads=threads)
    with job, open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        records = [struct.pack("<5I", 1, 1200, 8, event, 0) for event in range(4)]
        pipe.write(records[0][:10])
        for event in range(3):
            pipe.write(records[event][10:] + records[event + 1][:10])
            assert next(job)["raw"]["word"].tolist() == [1, 1200, 8, event, 0]
        pipe.close()
        with pytest.raises(sagitta.Error, match="event 3, offset 70: the source ended"):
            next(job)


def test_an_endless_feed_runs_only_a_few_batches_ahead():
    numbers = itertools.count()
    feed = ({"hits": {"x": np.zeros(10)}} for _ in numbers)
    with echo(feed=feed, keep="hits", threads=2) as job:
        taken = len(next(job).ids)
        threading.Event().wait(0.3)
        assert next(numbers) <= taken + 5 * 100 + 2


def test_without_a_limit_on_the_delay_the_feed_stays_on_this_thread():
    feed = ({"hits": {"charge": [threading.get_native_id()]}} for _ in range(3))
    (batch,) = echo(feed=feed, keep="hits", delay=math.inf)
    assert batch["hits"]["charge"].tolist() == [threading.get_native_id()] * 3


def test_picked_and_joined_events_of_a_feed(demo_file):
    feed = [{"candidates": {"pt": [n]}, "source_id": 4 - n} for n in range(5)]
    job = echo(feed=feed, join=demo_file, event_ids=[1, 3], reuse="hits", keep="candidates,hits")
    (batch,) = job
    stored = list(sagitta.Job("demo", input=demo_file, reuse="hits", keep="hits", device="cpu"))
    assert batch["candidates"]["pt"].tolist() == [1, 3]
    assert batch["hits"]["x"].tolist() == [*stored[3]["hits"]["x"], *stored[1]["hits"]["x"]]
    assert job.report["joins"] == [{"path": str(demo_file), "matched": 2, "skipped": 3}]


def test_a_slow_source_gets_no_room_for_a_full_batch():
    results = queue.Queue()

    def feed():
        for _ in range(3):
            yield {"hits": {"x": np.zeros(250_000)}}
            results.get(timeout=60)

    job = echo(feed=feed(), keep="hits", threads=1)
    for _ in job:
        results.put(None)
    assert job.report["peak_bytes"]["host"] < 50e6  # 100 such events take 100 MB
