"""Our side of semaphores: failures, threads, and how little they remember."""

import threading

from clpy_runtime.api import *
from tests.api.valid_calls import new_semaphore
from tests.api.world import eventually, status_of


def test_a_wait_fails_when_nobody_can_signal_any_more(w):
    semaphore = new_semaphore(w)
    waiting = clEnqueueWaitSemaphoresKHR(w.queue, [semaphore], event=True)
    clReleaseSemaphoreKHR(semaphore)
    eventually(lambda: status_of(waiting) < 0)


def test_a_signal_outlasts_the_release_and_passes_its_failure_on(w):
    semaphore, gates = new_semaphore(w), [w.gate(), w.gate()]
    waits = [clEnqueueWaitSemaphoresKHR(w.new_queue(), [semaphore], event=True) for _ in gates]
    for gate in gates:
        clEnqueueSignalSemaphoresKHR(w.queue, [semaphore], None, [gate])
    clReleaseSemaphoreKHR(semaphore)
    clSetUserEventStatus(gates[0], CL_COMPLETE)
    clSetUserEventStatus(gates[1], -1)
    eventually(lambda: status_of(waits[0]) == CL_COMPLETE and status_of(waits[1]) < 0)


def test_two_threads_take_turns_on_one_buffer(w):
    data, turns = w.buffer(4), [new_semaphore(w), new_semaphore(w)]
    text = "kernel void k(global uint *x, uint n) { *x = *x * 3 + n; }"

    def play(me, queue, kernel):
        for _ in range(200):
            clEnqueueWaitSemaphoresKHR(queue, [turns[me]])
            clEnqueueTask(queue, kernel)
            clEnqueueSignalSemaphoresKHR(queue, [turns[1 - me]])
        clFinish(queue)

    players = [(me, w.new_queue(), w.kernel(text, data, me + 1)) for me in (0, 1)]
    clEnqueueSignalSemaphoresKHR(w.queue, [turns[0]])
    other = threading.Thread(target=play, args=players[1])
    other.start()
    play(*players[0])
    other.join()
    expected = 0
    for step in range(400):
        expected = (expected * 3 + step % 2 + 1) % 2**32
    assert w.read(data, "uint32").tolist() == [expected]
    clEnqueueWaitSemaphoresKHR(w.queue, [turns[0]])
    assert len(turns[0]._rounds) == 1
