"""Who runs a command: the team's workers, and a caller who would otherwise only wait.

A command has a seat for each thread of its team. A thread takes a seat, claims chunks until none
are left, and the last to leave ends the command. A worker with nothing to do spins for a moment,
because waking a thread costs more than a small kernel does, and then sleeps. It does not yield
while it spins: on a busy machine that gives the core away for milliseconds.
"""

from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import NULL, Array
from clpy_runtime._toolchain.system.native import faults, threads
from clpy_runtime.engine.native import graph, minder, runners, sequences, shares
from clpy_runtime.engine.native.records import (
    MICROSECOND,
    MILLISECOND,
    TINY,
    Command,
    Runner,
    Team,
    engine,
    lock,
    pop,
    unlock,
)
from clpy_runtime.engine.status import ABANDONED, COMPLETE, SUBMITTED

WORKER_SPIN = 100 * MICROSECOND
WAITER_SPIN = 50 * MICROSECOND
WAITER_NAP = 100 * MILLISECOND  # then it looks for Ctrl-C, which another thread may have received
GUEST_DELAY = 10 * MICROSECOND  # from the submission of a command to the wait for it
RETIREMENT_DELAY = 10 * MILLISECOND


def is_seat_kept(team: Team) -> bool:
    """A worker woken for the seat that a caller then takes would only compete for its core."""
    return team.expects_guest != 0 and not team.guests


def summon(team: Team) -> None:
    """See that the first ready command gets threads. Each that joins summons up to two more."""
    if not team.ready.first:
        return
    command = team.ready.first.command
    seats = command.seats - is_seat_kept(team)
    wanted = min(seats, 2) if command.participants else 1
    if command.is_tiny and command.participants:
        return
    while team.searching < wanted:
        team.waking_core = threads.current_core()
        if team.sleeping:
            team.sleeping -= 1
            threads.post(team.alarm)
        elif team.started < team.size and threads.start(work, team, faults.WORKER_STACK):
            team.started += 1
        else:
            return
        team.searching += 1


def summon_all() -> None:
    team = engine.teams
    while team:
        summon(team)
        team = team.next


def take_seat(runner: Runner, command: Command) -> None:
    """The caller holds the lock."""
    if command.status >= SUBMITTED:
        graph.start(command, threads.now())
    if not command.participants:
        shares.cut(command)
    shares.take_first(runner, command)
    runner.command = command
    command.participants += 1
    command.seats -= 1
    if not command.seats:
        withdraw(command)


def withdraw(command: Command) -> None:
    if command.team.ready.first == command.link:
        pop(command.team.ready)


def participate(runner: Runner, command: Command, is_guest: bool) -> None:
    """Called with the lock and a seat. Returns with the lock; the command may be gone by then."""
    team = command.team
    team.running += 1
    team.guests += is_guest
    summon(team)
    is_awaiting = command.seats == 1 and not command.is_tiny and is_seat_kept(team)
    unlock()
    if is_awaiting:
        await_guest(command)
    host_mode = threads.FloatMode() if is_guest and command.kernel else NULL
    runners.enter_command(runner, command, host_mode)
    while (how := runners.run_chunk(runner, command)) and how != faults.PAUSED:
        if command.is_tiny and command.seats and threads.now() - command.work_started > TINY:
            lock()
            command.is_tiny = team.expects_guest = False
            summon(team)
            unlock()
    if host_mode:
        threads.restore_float_mode(host_mode)
    if how == faults.PAUSED:
        lock()
        minder.hand_over(runner)
        return
    runners.trim_scratch(runner)
    lock()
    runner.command = NULL
    team.running -= 1
    team.guests -= is_guest
    withdraw(command)
    command.participants -= 1
    if not command.participants and not sequences.go_on(command):
        graph.end(command)


def await_guest(command: Command) -> None:
    deadline = threads.now() + GUEST_DELAY
    while command.seats and threads.now() < deadline:
        pass
    if command.seats:
        lock()
        command.team.expects_guest = False
        summon(command.team)
        unlock()


def work(team: Team) -> None:
    threads.set_name(b"clpy worker")
    threads.set_cores(team.affinity_mask, team.affinity_size)
    leave_waking_core(team)
    threads.use_default_float_mode()
    runner = runners.this_runner()
    if runner:
        faults.dedicate(runner.guard)
    lock()
    while runner:
        if team.ready.first:
            command = team.ready.first.command
            team.searching -= 1
            take_seat(runner, command)
            participate(runner, command, False)
            team.searching += 1
            summon_all()
        else:
            idle(team)
    team.searching -= 1
    team.started -= 1
    unlock()


def idle(team: Team) -> None:
    """Called with the lock, and returns with it when there may be work."""
    leaves_a_core_free = team.searching + max(team.running, 1) <= team.size
    unlock()
    deadline = threads.now() + WORKER_SPIN if leaves_a_core_free else 0
    while not team.ready.first and threads.now() < deadline:
        pass
    lock()
    if team.ready.first or threads.now() < deadline:
        return
    team.searching -= 1
    team.sleeping += 1
    unlock()
    if not engine.ended.first or not threads.wait_at_most(team.alarm, RETIREMENT_DELAY):
        if engine.ended.first:  # no caller has come by to retire them
            threads.post(engine.notifier_alarm)
        threads.wait(team.alarm)
    leave_waking_core(team)
    lock()


def leave_waking_core(team: Team) -> None:
    """A thread often wakes on its waker's core, and is moved only milliseconds later."""
    core = team.waking_core
    is_in_mask = core >= 0 and core < 8 * team.affinity_size
    if team.size < 2 or not is_in_mask or core != threads.current_core():
        return
    if others := Array[int](c.calloc(1, team.affinity_size)):
        c.memmove(others, team.affinity_mask, team.affinity_size)
        others[core >> 6] = others[core >> 6] & (-1 - (1 << (core & 63)))
        threads.set_cores(others, team.affinity_size)
        threads.set_cores(team.affinity_mask, team.affinity_size)
        c.free(others)


def mind(unused: int) -> None:
    """The minder's thread. Once it has taken a launch over, it finishes that and exits."""
    threads.set_name(b"clpy minder")
    threads.use_default_float_mode()
    runner = runners.this_runner()
    if not runner:
        lock()
        minder.dismiss()
        unlock()
        return
    minder.wait_for_overstay(runner)
    command = runner.command
    threads.set_cores(command.team.affinity_mask, command.team.affinity_size)
    runners.note_any_crash(runner, faults.resume(runner.guard))
    lock()
    participate(runner, command, False)
    summon_all()
    unlock()
    threads.post(engine.notifier_alarm)  # There may be no caller to retire the command.


def participate_under_watch(runner: Runner, command: Command) -> None:
    if not minder.state.is_started:
        threads.reset(minder.state.alarm)
        minder.state.is_started = threads.start(mind, NULL, faults.WORKER_STACK)
    minder.watch(runner)
    code = command.kernel.replacement or command.kernel  # A blank kernel has no code of its own.
    runner.guard.movable_start = code.code_start
    runner.guard.movable_size = code.code_size
    participate(runner, command, True)
    runner.guard.movable_size = 0
    minder.state.guest = NULL


def prints(command: Command) -> bool:
    return command.kernel != NULL and (command.kernel.replacement or command.kernel).prints != 0


def may_help(awaited: Command, command: Command, is_interruptible: bool) -> bool:
    """Only with work that has to end before the wait can, and that is unlikely to delay Ctrl-C."""
    if not command.team.started:
        return True
    if is_interruptible and (not command.is_brief or prints(command)):
        return False
    return command == awaited or (
        command.stream == awaited.stream
        and command.stream.in_order != 0
        and command.number < awaited.number
    )


def help_with(runner: Runner, awaited: Command, is_interruptible: bool) -> bool:
    team = awaited.team
    if not team or not team.ready.first or not runners.equip(runner):
        return False
    lock()
    command = team.ready.first.command if team.ready.first else Command(NULL)
    helps = command != NULL and may_help(awaited, command, is_interruptible)
    is_kernel = helps and command.kernel != NULL
    needs_minder = is_kernel and is_interruptible
    helps = helps and faults.suits_host_thread(is_kernel, needs_minder)
    if helps:
        team.expects_guest = True
        take_seat(runner, command)
        if needs_minder:
            participate_under_watch(runner, command)
        else:
            participate(runner, command, True)
        summon_all()
    unlock()
    return helps


def wait_a_while(runner: Runner, awaited: Command, is_interruptible: bool) -> None:
    """Help, spin, then sleep. Returns early when a signal may need the interpreter's attention."""
    began = threads.now()
    deadline = began + WAITER_SPIN if awaited.is_tiny else 0
    while awaited.status > COMPLETE:
        if help_with(runner, awaited, is_interruptible):
            deadline = threads.now() + WAITER_SPIN
            if deadline - began > WAITER_NAP:
                return
        elif threads.now() > deadline:
            sleep_until_ended(runner, awaited)
            return


def sleep_until_ended(runner: Runner, awaited: Command) -> None:
    lock()
    summon_all()  # after a fork there may be ready commands and no workers
    must_sleep = awaited.status > COMPLETE
    awaited.has_sleeper = True
    runner.awaited = awaited
    unlock()
    if must_sleep:
        threads.wait_at_most(runner.alarm, WAITER_NAP)
    runner.awaited = NULL


def after_fork_in_child() -> None:
    """Only this thread lives on. What the others were running is lost; the rest will run."""
    team = engine.teams
    while team:
        team.started = team.searching = team.sleeping = team.running = team.guests = 0
        threads.reset(team.alarm)
        team = team.next
    threads.reset(engine.notifier_alarm)
    minder.dismiss()
    runner = engine.runners
    while runner:
        command = runner.command
        if command and command.participants:
            command.participants = 0
            command.outcome = ABANDONED
            withdraw(command)
            graph.end(command)
        runner.command = runner.awaited = NULL
        runner.is_equipped = False
        runner.in_use = runner == threads.get_local(engine.own_runner)
        runner = runner.next
    unlock()
