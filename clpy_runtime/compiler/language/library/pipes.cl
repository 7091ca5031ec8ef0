// A pipe is a ring of packets that any number of work-items may use at once, with no lock.
//
// Writers and readers are its two sides. Each side has a head, which counts the packets that it has
// ever reserved. Each place in the ring has a turn, which goes up at every commit: in lap n it is
// 2n while the place is the writers', and 2n + 1 while it is the readers'. A reservation holds the
// index of its first place in the upper half, and its length in the lower.

typedef struct {
    uint capacity, packet_size;
    ulong packets;  // their offset
    ulong padding[6];
    ulong heads[2][8];  // Each has a cache line to itself.
    uchar turns[];
} pipe_memory;

#define PIPE_AT(address) ((global pipe_memory *)(address))
#define PIPE_WRITERS 0
#define PIPE_READERS 1
#define LOAD_ATOMICALLY(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)

// Whether `count` places from `head` on are that side's to take.
bool pipe_has_ready(global pipe_memory *ring, uint side, ulong head, uint count)
{
    ulong limit = LOAD_ATOMICALLY(ring->heads[1 - side][0]);
    if (head + count > limit + (side == PIPE_WRITERS ? ring->capacity : 0)) return false;
    uint place = head % ring->capacity;
    uchar turn = head / ring->capacity * 2 + side;
    for (uint i = 0; i < count; i++) {
        if (LOAD_ATOMICALLY(ring->turns[place]) != turn) return false;
        if (++place == ring->capacity) place = 0, turn += 2;
    }
    return true;
}

// Gives 0 if there aren't so many. It only tries again when another work-item has moved the head.
__attribute__((cold, clpy_never_waits)) ulong pipe_reserve(ulong address, uint side, uint count)
{
    global pipe_memory *ring = PIPE_AT(address);
    ulong head = LOAD_ATOMICALLY(ring->heads[side][0]);
    while (count) {
        bool is_ready = pipe_has_ready(ring, side, head, count);
        ulong found = is_ready ? atom_cmpxchg(&ring->heads[side][0], head, head + count)
                               : LOAD_ATOMICALLY(ring->heads[side][0]);
        if (found == head) return is_ready ? head % ring->capacity << 32 | count : 0;
        head = found;
    }
    return 0;
}

// How many packets a reservation has, or 0 if it can't be one of this pipe.
uint pipe_reserved(global pipe_memory *ring, ulong reservation)
{
    uint count = reservation;
    return reservation >> 32 < ring->capacity && count <= ring->capacity ? count : 0;
}

// Hand the places over to the other side.
__attribute__((cold)) void pipe_commit(ulong address, ulong reservation)
{
    global pipe_memory *ring = PIPE_AT(address);
    uint place = reservation >> 32;
    for (uint left = pipe_reserved(ring, reservation); left; left--) {
        __sync_fetch_and_add(&ring->turns[place], (uchar)1);
        if (++place == ring->capacity) place = 0;
    }
}

// The address of a reserved packet. It is 0 if there is none, or it has less than `size` bytes.
ulong pipe_packet(ulong address, ulong reservation, uint index, uint size)
{
    global pipe_memory *ring = PIPE_AT(address);
    ulong place = (reservation >> 32) + index;
    place -= place < ring->capacity ? 0 : ring->capacity;
    bool exists = index < pipe_reserved(ring, reservation) && size <= ring->packet_size;
    return exists ? address + ring->packets + place * ring->packet_size : 0;
}

uint pipe_packet_size(ulong address)
{
    return PIPE_AT(address)->packet_size;
}

uint pipe_capacity(ulong address)
{
    return PIPE_AT(address)->capacity;
}

// Packets count from when a writer reserves them until a reader does.
uint pipe_count(ulong address)
{
    global pipe_memory *ring = PIPE_AT(address);
    ulong read = LOAD_ATOMICALLY(ring->heads[PIPE_READERS][0]);
    return min(LOAD_ATOMICALLY(ring->heads[PIPE_WRITERS][0]) - read, (ulong)ring->capacity);
}
