"""The contract between a kernel that counts (`counting`) and the runtime (`debug.profiling`)."""

from clpy_runtime.compiler.sanitizer.records import Record

SECTOR = 32  # A GPU moves global memory in pieces of this many bytes.
BANKS, BANK_WIDTH = 32, 4
WIDEST_WARP = 64
MOST_REQUESTS = 1 << 20  # A warp may issue this many from one barrier to the next.
BUCKETS = 2 * MOST_REQUESTS

# What an event of the log is. The first three also say how an access touches memory.
READS, WRITES, UPDATES, MEETS = range(4)

TOTAL = Record(
    "Total",  # There is one for each site.
    executions="ulong",
    sectors="ulong",
    fewest_sectors="ulong",
    bank_conflicts="ulong",
    divergent_branches="ulong",
    requests="ulong",
    object="long",  # The last one that the site touched.
)

REQUEST = Record(
    "Request",  # One instruction of a warp. The address of each of its lanes follows it.
    key="ulong",
    bucket="ulong",
    site="ulong",
    size="ulong",  # It is 0 for a branch, whose "address" is its outcome.
    lanes="ulong",  # A bit is set for each one that took part.
)

EVENT = Record(
    "Event", item="ulong", site="ulong", what="ulong", object="long", position="long", made="ulong"
)

COUNTERS = Record(
    "Counters",
    warp_size="ulong",
    stride="ulong",  # See `records.STATE`.
    totals="global Total *",
    traffic="global ulong *",  # Each item's global reads and writes, or NULL.
    log="global Event *",
    log_capacity="ulong",
    logged="ulong",  # It counts on when the log is full.
    # The warp that is running. `buckets` is a hash table of indices into `requests`.
    buckets="global uint *",
    requests="global ulong *",
    pending="ulong",
    warp_start="ulong",
    spiller="ulong",  # One more than the item that found `requests` full.
    is_inexact="ulong",
    path="ulong",  # A caller hands it to its callee here.
)
