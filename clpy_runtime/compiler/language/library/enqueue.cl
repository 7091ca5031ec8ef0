// Device-side enqueue. `contract/outbox.py` explains the structs and the messages.

typedef struct {
    ulong handle, references, is_user, is_set;
    long status;
    ulong times[2];
} device_event;

typedef struct {
    ulong last_handle, taken, freed;
    device_event events[];
} device_event_pool;

typedef struct {
    ulong used, command_limit, note_limit, default_queue;
    global device_event_pool *pool;
    ulong most_events, explains, needs_uniform_groups, most_items, most_local_bytes;
    ulong sub_group_size, preferred_multiple;
} outbox_memory;

#define OUTBOX_AT(address) ((global outbox_memory *)(address))

// The address of a new message, or 0 if there is no room. Its kind says to do nothing.
__attribute__((cold, clpy_never_waits)) ulong outbox_add(ulong outbox, ulong size, uint is_note)
{
    global outbox_memory *box = OUTBOX_AT(outbox);
    ulong limit = is_note ? box->note_limit : box->command_limit, start;
    do {
        start = LOAD_ATOMICALLY(box->used);
        if (start + size > limit) return 0;
    } while (atom_cmpxchg(&box->used, start, start + size) != start);
    poke_i64(outbox + start, 0);
    poke_i64(outbox + start + 8, size);
    return outbox + start;
}

void outbox_note(ulong outbox, ulong kind, ulong event, ulong value)
{
    global ulong *message = (global ulong *)outbox_add(outbox, 4 * sizeof(ulong), 1);
    if (message) message[0] = kind, message[2] = event, message[3] = value;
}

// Events

global device_event *event_place(ulong outbox, ulong handle)
{
    global outbox_memory *box = OUTBOX_AT(outbox);
    return &box->pool->events[handle & (box->most_events - 1)];
}

// Gives 0 if all are in use. Otherwise one is free, so the search ends.
__attribute__((cold, clpy_never_waits)) ulong event_create(ulong outbox, uint is_user)
{
    global outbox_memory *box = OUTBOX_AT(outbox);
    global device_event_pool *pool = box->pool;
    ulong number = atom_inc(&pool->taken);
    if ((long)(number - LOAD_ATOMICALLY(pool->freed)) >= (long)box->most_events) {
        atom_dec(&pool->taken);
        return 0;
    }
    ulong handle;
    do handle = atom_inc(&pool->last_handle) + 1;
    while (atom_cmpxchg(&event_place(outbox, handle)->handle, 0UL, handle));
    global device_event *event = event_place(outbox, handle);
    event->references = event->status = 1;
    event->is_user = is_user;
    event->is_set = event->times[0] = event->times[1] = 0;
    return handle;
}

bool event_is_valid(ulong outbox, ulong handle)
{
    global device_event *event = event_place(outbox, handle);
    return handle && event->handle == handle && LOAD_ATOMICALLY(event->references);
}

// Whether that was the last reference.
bool event_add_references(ulong outbox, ulong handle, ulong change)
{
    if (!event_is_valid(outbox, handle)) return false;
    return atom_add(&event_place(outbox, handle)->references, change) + change == 0;
}

bool event_mark_set(ulong outbox, ulong handle)
{
    return event_is_valid(outbox, handle) && !atom_xchg(&event_place(outbox, handle)->is_set, 1UL);
}

bool event_has_ended(ulong outbox, ulong handle)
{
    return LOAD_ATOMICALLY(event_place(outbox, handle)->status) <= 0;
}

ulong event_time(ulong outbox, ulong handle, uint which)
{
    return event_place(outbox, handle)->times[which];
}

// Ranges

// The local size that was asked for. If none was, one that divides the range and fills the lanes.
ulong range_local_size(ulong size, ulong asked, ulong items_so_far)
{
    ulong chosen = clamp(size, 1UL, max(64 / max(items_so_far, 1UL), 1UL));
    while (!asked && size % chosen) chosen--;
    return asked ? asked : chosen;
}

// The work-items in this dimension and those before it fit in a size_t, and make valid groups.
bool range_is_valid(
    ulong outbox, ulong offset, ulong size, ulong local_size, ulong items, ulong group_items)
{
    global outbox_memory *box = OUTBOX_AT(outbox);
    if (offset + size < size || mul_hi(items, size)) return false;
    if (local_size > box->most_items || group_items * local_size > box->most_items) return false;
    return !(box->needs_uniform_groups && size % local_size);
}
