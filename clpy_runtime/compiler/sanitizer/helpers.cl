// The checks' out-of-line code. `records.py` supplies the types and the names in capitals.
//
// Whatever takes a `Group` relies on that group's items running one after another, from barrier to
// barrier. "cold" keeps that true in a kernel that runs in lanes, because such a function is called
// lane by lane; nothing goes in line there.

#define HOOK __attribute__((cold))
#define BUSY_HOOK __attribute__((cold, noinline))  // It is not marked as rare.
#define INLINE __attribute__((always_inline))

// Where an atomic lies. One in local memory hands over within its group. One in global memory hands
// over between any two items, but only what they did to global memory.
enum { IN_LOCAL = 1, IN_GLOBAL = 2 };

INLINE ulong number_of(ulong site) { return site & (1 << PATH_SHIFT) - 1; }

HOOK void report(
    global State *s, ulong item, ulong site, long object, long position, ulong other, ulong detail)
{
    volatile global Finding *finding = s->findings + number_of(site);
    atom_inc(&finding->count);
    if (~item <= finding->rank)
        return;
    while (atom_xchg(&s->lock, 1)) {}
    if (~item > finding->rank) {
        finding->rank = ~item;
        finding->object = object;
        finding->position = position;
        finding->other = other;
        finding->detail = detail;
        finding->path = site >> PATH_SHIFT;
    }
    s->found = 1;
    atom_xchg(&s->lock, 0);
}

// A skipped read gives 0, so a search that has run off its array may never end. Then we crash the
// launch, which the engine survives.
HOOK void refuse(global State *s, ulong item, ulong site, long object, long position)
{
    report(s, item, site, object, position, 0, 0);
    global Finding *finding = s->findings + number_of(site);
    if (finding->count > s->patience) {
        finding->detail = 1;
        *s->nowhere = 0;
    }
}

HOOK void give_up(global State *s, ulong item, ulong site)
{
    report(s, item, site, NOTHING, 0, 0, 0);
    *s->nowhere = 0;
}

// A pointer just past an object's end belongs to it, unless another object starts there.
HOOK long find_object(global State *s, ulong item, ulong address, ulong anchor)
{
    long found = ANYTHING;
    for (long number = FIRST_ARGUMENT; number < s->object_count; number++) {
        global Object *object = s->objects + number;
        ulong start = object->address + (object->is_local ? anchor : 0);
        if (start && address - start <= object->size) {
            if (found != ANYTHING)
                return ANYTHING;
            found = number;
        }
    }
    return found;
}

HOOK void mark_defined(global State *s, ulong item, uchar *shadow, ulong size)
{
    for (ulong at = 0; at < size; at++)
        shadow[at] = 0;
}

// An undefined value has been stored. The host judges that if it comes to read these bytes.
HOOK void blame(
    global State *s, ulong item, ulong site, long number, ulong position, ulong size, long culprit,
    ulong way)
{
    if (number < FIRST_ARGUMENT)
        return;
    report(s, item, site, number, position, culprit, way);
    global uchar *blame = s->objects[number].blame;
    if (!blame)
        return;
    volatile global uint *tag = s->tags + number_of(site);
    if (!*tag)
        atomic_cmpxchg(tag, 0, 1 + atomic_inc(s->tag_count) % LAST_TAG);
    for (ulong at = 0; at < size; at++)
        blame[position + at] = *tag;
}

INLINE ulong anchor_of(global State *s, global Group *g) { return (ulong)g - s->group; }

// By local id: 0, or an odd number for an item that is waiting at a barrier.
INLINE global ulong *arrivals(global Group *g) { return (global ulong *)(g + 1); }

INLINE void clear(global ulong *words, ulong count)
{
    for (ulong at = 0; at < count; at++)
        words[at] = 0;
}

// A shadow or a history in the thread's own memory is padded, so this may go a little beyond it.
INLINE void fill(ulong start, ulong size, ulong word)
{
    for (ulong at = 0; at < size; at += sizeof(ulong4))
        *(global ulong4 *)(start + at) = word;
}

BUSY_HOOK void begin_group(global State *s, ulong item, global Group *g, ulong members)
{
    ulong stamp = 1ul << s->item_bits;
    global ulong *arrived = arrivals(g);
    *g = (Group){
        .first_item = item, .members = members, .stride = s->stride, .item_mask = stamp - 1,
        .clock = 1, .stamp = stamp, .fenced_local = stamp, .fenced_global = stamp,
        .acquired = arrived + s->stride};
    clear(arrived, (s->released ? 2 : 1) * s->stride);
    for (long number = FIRST_ARGUMENT; number < s->object_count; number++) {
        global Object *object = s->objects + number;
        if (object->is_local && object->shadow)
            fill(anchor_of(s, g) + (ulong)object->shadow, object->size, ~0ul);
        if (object->is_local)
            fill(anchor_of(s, g) + (ulong)object->history, object->history_size, 0);
    }
}

// Barriers

INLINE ulong last_tick(global State *s) { return (1ul << (SITE_SHIFT - s->item_bits)) - 1; }

// Returns a time after every access so far. Once the clock has run out, that is after all of them.
INLINE ulong tick(global State *s, global Group *g)
{
    ulong later = g->clock + 1;
    g->clock = min(later, last_tick(s));
    g->stamp = g->clock << s->item_bits;
    return later;
}

// `signature` sums up the arguments that the group must agree on.
INLINE void arrive(global State *s, ulong item, global Group *g, ulong signature)
{
    arrivals(g)[item - g->first_item] = signature << 1 | 1;
}

HOOK void report_divergence(global State *s, ulong item, global Group *g, ulong site, ulong own)
{
    ulong present = 0, absent = 0, dissenter = 0;
    for (ulong id = g->members; id--;) {
        ulong its = arrivals(g)[id];
        present += its != 0;
        absent = its ? absent : id;
        dissenter = its == own ? dissenter : id;
    }
    ulong other = g->first_item + (present < g->members ? absent : dissenter);
    report(s, item, site, NOTHING, present, other, g->members);
}

HOOK void end_round(global State *s, ulong item, global Group *g, ulong site, ulong fences)
{
    ulong own = arrivals(g)[item - g->first_item], members = g->members, differences = 0;
    for (ulong id = 0; id < members; id++)
        differences |= arrivals(g)[id] ^ own;
    if (differences)
        report_divergence(s, item, g, site, own);
    clear(arrivals(g), members);
    g->group_acquired = g->anyone_acquired;
    g->last_barrier = tick(s, g);
    if (fences & CLK_LOCAL_MEM_FENCE)
        g->fenced_local = g->last_barrier << s->item_bits;
    if (fences & (CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE))
        g->fenced_global = g->last_barrier << s->item_bits;
    if (fences & CLK_LOCAL_MEM_FENCE && fences & CLK_GLOBAL_MEM_FENCE)  // So does a wait.
        g->open_copy = 0;
}

// The first item to leave ends the round for all.
INLINE void depart(global State *s, ulong item, global Group *g, ulong site, ulong fences)
{
    if (arrivals(g)[item - g->first_item])
        end_round(s, item, g, site, fences);
}

HOOK void arrive_out_of_line(global State *s, ulong item, global Group *g, ulong signature)
{
    arrive(s, item, g, signature);
}

HOOK void depart_out_of_line(global State *s, ulong item, global Group *g, ulong site, ulong fences)
{
    depart(s, item, g, site, fences);
}

HOOK void open_copy(global State *s, ulong item, global Group *g, ulong site)
{
    g->open_copy = site + 1;
}

HOOK void report_open_copy(global State *s, ulong item, global Group *g)
{
    if (g->open_copy && item == g->first_item)
        report(s, item, g->open_copy - 1, NOTHING, 0, 0, 0);
}

// Races. Each granule remembers its last plain write, and one other access: of those that are
// concurrent, one that is enough to convict any later writer.

#define SHARED (1ul << SHARED_SHIFT)
#define WHEN_AND_WHO ((1ul << SITE_SHIFT) - 1)

INLINE ulong item_of(global Group *g, ulong entry) { return entry & g->item_mask; }
INLINE ulong time_of(global State *s, ulong entry) { return (entry & WHEN_AND_WHO) >> s->item_bits; }
INLINE bool is_ours(global Group *g, ulong entry)
{
    return item_of(g, entry) - g->first_item < g->stride;
}

INLINE ulong for_ever(global Group *g) { return SHARED | (WHEN_AND_WHO & ~g->item_mask); }

// Whether an entry is empty, or the item's own, or lies before a barrier. The history of local
// memory holds no other group's entries.
INLINE bool is_settled(global Group *g, ulong item, ulong entry, bool is_local)
{
    bool is_own = (entry & (SHARED | g->item_mask)) == item;
    if (is_local)
        return is_own | (entry & WHEN_AND_WHO) < g->fenced_local;
    return !entry || is_own || (is_ours(g, entry) && (entry & WHEN_AND_WHO) < g->fenced_global);
}

// Whether atomics handed the earlier access over: its maker released since, and `item` acquired.
HOOK bool handed_over(global State *s, ulong item, global Group *g, ulong earlier, ulong is_local)
{
    ulong maker = item_of(g, earlier), id = item - g->first_item;
    ulong reach = g->group_acquired | (id < g->members ? g->acquired[id] : 0);
    if (!(reach & ((is_ours(g, earlier) ? IN_LOCAL : 0) | (is_local ? 0 : IN_GLOBAL))))
        return false;
    ulong its_group = maker - maker % s->stride + s->stride - 1;
    ulong released = max(s->released[maker], s->released[its_group]);
    // An entry that `share` has given the last time of all has lost its own.
    return time_of(s, earlier) < released || (released && (earlier & for_ever(g)) == for_ever(g));
}

// Whether nothing orders `item` after the access in an entry of the history.
INLINE bool concurrent(global State *s, ulong item, global Group *g, ulong earlier, bool is_local)
{
    if (is_settled(g, item, earlier, is_local))
        return false;
    // The items of a sub-group run in step, so they count as one.
    ulong maker = item_of(g, earlier), first = g->first_item, copier = first + g->stride - 1;
    bool same = is_ours(g, earlier) && ((maker - first) ^ (item - first)) < s->sub_group_size;
    if (same && (maker == copier) == (item == copier) && !(earlier & SHARED))
        return false;
    return !(s->released && handed_over(s, item, g, earlier, is_local));
}

INLINE bool conflict(ulong first, ulong second)
{
    return first == WRITE || second == WRITE || (first == READ && second == UPDATE)
        || (first == UPDATE && second == READ);
}

// `now` joins a concurrent access of its own kind. If that is of a group that may still be running,
// it gets the last time of all, so that no barrier there hides it.
INLINE void share(global State *s, global Group *g, global ulong *other, ulong earlier, ulong now)
{
    if (is_ours(g, earlier)) {
        if (!(earlier & SHARED))
            *other = now | SHARED;
    } else if ((earlier & for_ever(g)) != for_ever(g) && !s->is_serial) {
        *other = now | for_ever(g);
    }
}

// The item's own write, since the last barrier, says all that its read would.
INLINE void remember(global ulong *other, ulong written, ulong now)
{
    if (written >> HOW_SHIFT != WRITE || (written ^ now) & WHEN_AND_WHO)
        *other = now;
}

// The quick ways are for one granule, and return whether they have done all. `kind` is the part of
// an entry that is constant. `may_share` says that there are no sub-groups and no hand-overs, so
// that whatever is not settled is concurrent.

#define QUICK(name) INLINE bool name(global State *s, ulong item, global Group *g, \
    global ulong *write, global ulong *other, ulong kind, ulong is_local, ulong may_share)

QUICK(note_read)
{
    ulong written = *write, earlier = *other, now = kind | g->stamp | item;
    if (write != other && !is_settled(g, item, written, is_local))
        return false;
    if (is_settled(g, item, earlier, is_local)) {
        if (is_local)
            *other = now;
        else
            remember(other, written, now);
    } else if ((earlier ^ kind) >> HOW_SHIFT) {
        return false;
    } else if (!may_share) {
        return earlier & SHARED && (is_local || is_ours(g, earlier));
    } else if (!is_local) {
        share(s, g, other, earlier, now);
    } else if (!(earlier & SHARED)) {
        *other = now | SHARED;
    }
    return true;
}

QUICK(may_write)
{
    return is_settled(g, item, *write, is_local) && is_settled(g, item, *other, is_local);
}

QUICK(note_write)
{
    *write = kind | g->stamp | item;
    return true;
}

INLINE ulong kind_of(ulong site, ulong how)
{
    return how << HOW_SHIFT | min(number_of(site), (ulong)LAST_SITE) << SITE_SHIFT;
}

INLINE ulong entry_for(ulong item, global Group *g, ulong site, ulong how)
{
    ulong maker = how & BY_COPY ? g->first_item + g->stride - 1 : item;
    return kind_of(site, how & ~BY_COPY) | g->stamp | maker;
}

INLINE global ulong *history_of(global State *s, global Group *g, global Object *object)
{
    return (global ulong *)((ulong)object->history + (object->is_local ? anchor_of(s, g) : 0));
}

bool differ(volatile global uchar *target, uchar *values, ulong size)
{
    for (ulong at = 0; at < size; at++)
        if (target[at] != values[at])
            return true;
    return false;
}

// For a write, `values` are about to go to `target`, and `record_write` follows that.
HOOK void watch_access(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong position,
    ulong size, ulong how, ulong target, uchar *values)
{
    global Object *object = s->objects + number;
    global ulong *history = history_of(s, g, object);
    bool is_local = object->is_local;
    ulong now = entry_for(item, g, site, how), bits = object->granule_bits, slots = object->slot_bits;
    item = item_of(g, now);
    how = now >> HOW_SHIFT;
    ulong racing = 0, last = (position + size - 1) >> bits;
    for (ulong granule = position >> bits; granule <= last; granule++) {
        global ulong *write = history + (granule << slots), *other = write + slots;
        ulong written = *(volatile global ulong *)write, earlier = *(volatile global ulong *)other;
        if (written >> HOW_SHIFT == WRITE && concurrent(s, item, g, written, is_local)
            && (how != WRITE || differ((global uchar *)target, values, size)))
            racing = written;
        ulong earlier_how = earlier >> HOW_SHIFT;
        bool open = earlier_how != WRITE && concurrent(s, item, g, earlier, is_local);
        if (open && conflict(how, earlier_how))
            racing = earlier;

        if (how != WRITE && !open)
            remember(other, written, now);
        else if (how != WRITE && how == earlier_how)
            share(s, g, other, earlier, now);
    }
    if (racing) {
        bool barrier_between = is_ours(g, racing) && time_of(s, racing) < g->last_barrier;
        report(s, item, site, number, position, racing, barrier_between);
    }
}

// These two try the quick way first, for an access that doesn't have it in line.

#define EACH_GRANULE \
    global Object *object = s->objects + number; \
    ulong bits = object->granule_bits, slots = object->slot_bits, is_local = object->is_local; \
    global ulong *history = history_of(s, g, object); \
    global ulong *last = history + ((position + size - 1) >> bits << slots); \
    for (global ulong *write = history + (position >> bits << slots); write <= last; write += slots + 1)

BUSY_HOOK void watch_read(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong position,
    ulong size, ulong how, ulong may_share)
{
    ulong kind = kind_of(site, how);
    EACH_GRANULE {
        if (!note_read(s, item, g, write, write + slots, kind, is_local, may_share)) {
            watch_access(s, item, g, site, number, position, size, how, 0, 0);
            return;
        }
    }
}

BUSY_HOOK void watch_write(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong position,
    ulong size, ulong how, ulong target, uchar *values)
{
    EACH_GRANULE {
        if (!may_write(s, item, g, write, write + slots, 0, is_local, 0)) {
            watch_access(s, item, g, site, number, position, size, how, target, values);
            return;
        }
    }
}

BUSY_HOOK void record_write(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong position,
    ulong size, ulong how)
{
    ulong now = entry_for(item, g, site, how);
    EACH_GRANULE
        *write = now;
}

// The items of a sub-group have all just made this write. One that finds another value has lost.
BUSY_HOOK void record_write_in_step(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong position,
    ulong size, ulong how, ulong target, uchar *values)
{
    record_write(s, item, g, site, number, position, size, how);
    if (differ((global uchar *)target, values, size))
        report(s, item, site, number, position, entry_for(item, g, site, how), 0);
}

// An image is watched as an array of digests, one for the colour of each texel.
BUSY_HOOK void watch_texel(
    global State *s, ulong item, global Group *g, ulong site, long number, ulong texel, ulong colour)
{
    if (number < FIRST_ARGUMENT || !s->objects[number].digests)
        return;
    uint digest = colour >> 32;
    ulong size = sizeof digest, position = texel * size;
    volatile global uint *place = s->objects[number].digests + texel;
    watch_write(s, item, g, site, number, position, size, WRITE, (ulong)place, (uchar *)&digest);
    *place = digest;
    record_write(s, item, g, site, number, position, size, WRITE);
}

BUSY_HOOK void acquire(global State *s, ulong item, global Group *g, long number)
{
    ulong reach = s->objects[number].is_local ? IN_LOCAL : IN_GLOBAL;
    g->acquired[item - g->first_item] |= reach;
    g->anyone_acquired |= reach;
}

// An item publishes all that it has done, and all that its group did before their last barrier.
BUSY_HOOK void release(global State *s, ulong item, global Group *g, long number)
{
    s->released[item] = tick(s, g);
    if (!s->objects[number].is_local)
        s->released[g->first_item + g->stride - 1] = g->last_barrier;
}
