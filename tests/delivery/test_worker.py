import queue
import threading

import pytest

from otel_evidence._delivery import DeliveryError, Worker, retry

WAIT_S = 30  # never reached unless a test fails


def test_batches_are_bounded_by_count_and_by_size_and_keep_their_order():
    batches = []
    worker = Worker("test", batches.append, batch_items=3, batch_bytes=10, gather_s=600)
    for item, size in enumerate([1, 1, 1, 6, 6, 50, 1]):
        assert worker.put(item, size)
    assert worker.close(WAIT_S) == 0
    assert batches == [[0, 1, 2], [3], [4], [5], [6]]


def test_a_batch_that_is_not_full_goes_by_itself():
    arrived = threading.Event()
    Worker("test", lambda _: arrived.set(), batch_items=100, gather_s=0.01).put(1)
    assert arrived.wait(WAIT_S)


def test_a_flush_up_to_a_mark_does_not_wait_for_what_came_later():
    go = threading.Event()
    worker = Worker("test", lambda batch: batch == ["slow"] and go.wait(WAIT_S))
    worker.put("quick")
    mark = worker.queued
    worker.put("slow")
    assert (worker.flush(WAIT_S, up_to=mark), worker.flush(0.01)) == (True, False)
    assert worker.close(0) == 1
    go.set()


def test_a_thread_that_could_not_start_is_tried_again_with_the_next_item(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    arrived = threading.Semaphore(0)
    worker = Worker("test", lambda _: arrived.release())
    with monkeypatch.context() as while_refused:
        while_refused.setattr(threading.Thread, "start", refuse)
        worker.put(1)
    worker.put(2)
    assert [arrived.acquire(timeout=WAIT_S) for _ in range(2)] == [True, True]


def test_a_bug_in_one_item_does_not_stop_the_next(guarded, caplog):
    results = []
    worker = Worker("test", lambda batch: results.append(1 / batch[0]))
    worker.put(0)
    worker.put(2)
    assert (worker.close(WAIT_S), results, "ZeroDivisionError" in caplog.text) == (0, [0.5], True)


@pytest.mark.parametrize(
    ("error", "least_waits_s"),
    [
        (DeliveryError("down", retry=True), [1, 2]),
        (DeliveryError("busy", retry=True, retry_after_s=9), [9, 9]),
        (DeliveryError("closed for the day", retry=True, retry_after_s=86_400), []),
        (DeliveryError("refused", retry=False), []),
    ],
)
def test_retry_waits_as_told_and_raises_the_last_error(error, least_waits_s):
    def attempt():
        raise error

    waits_s = []
    with pytest.raises(DeliveryError):
        retry(attempt, lambda wait_s: waits_s.append(wait_s) or True, [1, 2])
    assert all(least <= wait <= 1.2 * least for wait, least in zip(waits_s, least_waits_s, strict=True))


def test_a_rest_ends_when_someone_waits():
    resting = threading.Event()
    worker = Worker("test", lambda _: resting.set() or worker.rest(600))
    worker.put(1)
    assert resting.wait(WAIT_S)
    assert (worker.finished, worker.flush(WAIT_S)) == (0, True)


@pytest.mark.parametrize(("waiting", "gives_way"), [(512, True), (2000, False)])
def test_a_worker_gives_way_within_a_full_batch_but_not_when_it_has_fallen_behind(waiting, gives_way):
    go, sleeps_s = threading.Event(), []
    worker = Worker("test", lambda _: go.wait(WAIT_S), max_items=16_384, batch_items=512)
    for item in range(waiting):
        worker.put(item)
    worker.give_way(sleeps_s.append)
    go.set()
    assert (bool(sleeps_s), worker.close(WAIT_S)) == (gives_way, 0)


def test_a_worker_that_closes_itself_ends_its_thread():
    threads = queue.SimpleQueue()
    worker = Worker("test", lambda _: (worker.close(0), threads.put(threading.current_thread())))
    for item in range(2):
        worker.put(item)
        (thread := threads.get(timeout=WAIT_S)).join(WAIT_S)
        assert not thread.is_alive()


def test_a_finaliser_on_the_thread_that_is_starting_can_put(monkeypatch):
    batches, got_through, start = [], [], threading.Thread.start
    worker = Worker("test", batches.append)

    def start_after_a_put(thread):
        """`Thread.start` waits for the new thread, where a collection may end a span before anything else runs."""
        finaliser = threading.Thread(target=worker.put, args=[2])
        start(finaliser)
        finaliser.join(WAIT_S)
        got_through.append(not finaliser.is_alive())
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_after_a_put)
    worker.put(1)
    assert (got_through, worker.close(WAIT_S), batches) == ([True], 0, [[1], [2]])
