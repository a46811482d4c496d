"""What the thread library's functions do to the order of threads, as hooks.

C11's `mtx_`, `cnd_` and `call_once`, and C++'s mutexes and threads, come down to these.
"""

from backslice.analyses.detectors.libc import Hook
from backslice.analyses.detectors.pass_protocol import D

_WAYS = ("", "try", "timed", "clock")

_FUNCTIONS = {
    D.SYNC_LOCK: (
        *(f"pthread_mutex_{way}lock" for way in _WAYS),
        *(f"pthread_rwlock_{way}wrlock" for way in _WAYS),
        *("pthread_spin_lock", "pthread_spin_trylock", "ftrylockfile"),
    ),
    D.SYNC_LOCK_SHARED: tuple(f"pthread_rwlock_{way}rdlock" for way in _WAYS),
    D.SYNC_UNLOCK: (
        *(f"pthread_{kind}_unlock" for kind in ("mutex", "rwlock", "spin")),
        "funlockfile",
    ),
    D.SYNC_POST: ("sem_post", "pthread_cond_signal", "pthread_cond_broadcast"),
    D.SYNC_WAIT: (
        *(f"sem_{way}wait" for way in _WAYS),
        *(f"pthread_{way}join_np" for way in _WAYS if way),
        *("sem_getvalue", "pthread_join", "thrd_join"),
    ),
    D.SYNC_WAIT_ON_CONDITION: tuple(f"pthread_cond_{way}wait" for way in ("", "timed", "clock")),
    D.SYNC_MAKE_BARRIER: ("pthread_barrier_init",),
    D.SYNC_BARRIER: ("pthread_barrier_wait",),
    D.SYNC_ONCE: ("pthread_once",),
    D.SYNC_AT_EXIT: ("__cxa_atexit", "on_exit"),
    D.SYNC_EXIT: ("exit",),
}

HOOKS = {
    name: Hook(D.HOOK_SYNC, detail=kind) for kind, names in _FUNCTIONS.items() for name in names
} | {"flockfile": Hook(D.HOOK_SYNC, D.HOOK_CANNOT_FAIL, D.SYNC_LOCK)}
