"""Work-items that wait for each other must get on, in whatever way the lock is written."""

import numpy as np
import pytest

from tests.running import run

HELPERS = """
#define KEPT __attribute__((noinline))
typedef volatile global int *Word;
KEPT void spin(Word s) { while (atomic_xchg(s, 1)); }
KEPT void spin_deeper(Word s) { spin(s); }
KEPT int attempt(Word s) { return !atomic_xchg(s, 1); }
KEPT void attempt_into(Word s, int *won) { *won = !atomic_xchg(s, 1); }
"""
RELEASE = "atomic_xchg(s, 0);"
LOCKS = {
    "ticket": ("int t = atomic_inc(s); while (atomic_add(s + 1, 0) != t);", "atomic_inc(s + 1);"),
    "ticket_by_sub": (
        "int t = atomic_inc(s); while (atomic_sub(s + 1, 0) < t);",
        "atomic_inc(s + 1);",
    ),
    "max": ("while (atomic_max(s, 1));", RELEASE),
    "min": ("while (atomic_min(s, -1));", RELEASE),
    "or": ("while (atomic_or(s, 1) & 1);", RELEASE),
    "inc": ("while (atomic_inc(s) > 0);", RELEASE),
    "semaphore": ("while (atomic_dec(s) < 0) atomic_inc(s);", "atomic_inc(s);"),
    "flag": ("for (int won = 0; !won;) if (!atomic_max(s, 1)) { won = 1; x[0] = 0; }", RELEASE),
    "array": ("int won[4] = {0}; while (!won[n & 3]) won[n % 4] = !atomic_xchg(s, 1);", RELEASE),
    "seen_after": (
        "int seen, tries = 0; do seen = atomic_xchg(s, 1); while (tries++, seen);"
        "if (seen) x[0] = tries;",
        RELEASE,
    ),
    "spin_in_a_call": ("spin(s);", RELEASE),
    "spin_two_calls_down": ("spin_deeper(s);", RELEASE),
    "poll_in_a_call": ("while (!attempt(s));", RELEASE),
    "poll_through_a_pointer": ("int won; do attempt_into(s, &won); while (!won);", RELEASE),
}


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_between_groups_of_one(name):
    take, give = LOCKS[name]
    source = f"""{HELPERS}
    kernel void k(Word s, global float *x, int n) {{
        float v = x[1 + get_global_id(0)];
        for (int j = 0; j < 50; j++) v = sqrt(v * v + 1) * 0.5f;
        x[1 + get_global_id(0)] = v;
        {take}
        mem_fence(CLK_GLOBAL_MEM_FENCE); s[2] += 1; mem_fence(CLK_GLOBAL_MEM_FENCE);
        {give}
    }}"""
    state = np.zeros(4, np.int32)
    run(source, (128,), state, np.zeros(129, np.float32), np.int32(2), group=(1,))
    assert state[2] == 128
