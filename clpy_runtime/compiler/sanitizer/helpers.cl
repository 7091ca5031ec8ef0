// The checks' out-of-line code. `records.py` supplies the types and the names in capitals.
//
// Apart from `report` and `find_object`, all this runs on one thread: the groups one after another,
// and from barrier to barrier a group's items one after another. "cold" keeps that true in a
// kernel that runs in lanes, because such a function is called lane by lane.

#define HOOK __attribute__((cold))
#define INLINE __attribute__((always_inline))

// How far an atomic reaches, and so whose published accesses it acquires.
enum { REACHES_GROUP = 1, REACHES_ALL = 3 };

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

HOOK void begin_group(global State *s, ulong item, ulong members)
{
    s->first_item = item;
    s->members = members;
    s->clock = 1;
    s->last_barrier = s->fenced_local = s->fenced_global = 0;
    s->anyone_acquired = s->group_acquired = 0;
    for (ulong id = 0; s->released && id < members; id++)
        s->acquired[id] = 0;
    for (long number = FIRST_ARGUMENT; number < s->object_count; number++) {
        global Object *object = s->objects + number;
        global ulong *shadow = object->shadow;
        if (object->is_local && shadow)
            for (ulong at = 0, words = (object->size + 7) / 8; at < words; at++)
                shadow[at] = ~0ul;
    }
}

// Barriers

INLINE ulong last_tick(global State *s) { return (1ul << (SITE_SHIFT - s->item_bits)) - 1; }

// Returns a time after every access so far. Once the clock has run out, that is after all of them.
INLINE ulong tick(global State *s)
{
    ulong later = s->clock + 1;
    s->clock = min(later, last_tick(s));
    return later;
}

// `signature` sums up the arguments that the group must agree on.
HOOK void arrive(global State *s, ulong item, ulong signature)
{
    s->arrived[item - s->first_item] = s->round;
    if (!s->arrivals++)
        s->signature = signature;
    else if (signature != s->signature && !s->dissenter)
        s->dissenter = item;
}

// The first item to leave ends the round for all.
HOOK void depart(global State *s, ulong item, ulong site, ulong fences)
{
    if (s->arrived[item - s->first_item] != s->round)
        return;
    if (s->arrivals < s->members) {
        ulong absent = 0;
        while (s->arrived[absent] == s->round)
            absent++;
        report(s, item, site, NOTHING, s->arrivals, s->first_item + absent, s->members);
    } else if (s->dissenter) {
        report(s, item, site, NOTHING, s->arrivals, s->dissenter, s->members);
    }
    s->round++;
    s->arrivals = s->dissenter = 0;
    s->group_acquired = s->anyone_acquired;
    s->last_barrier = tick(s);
    if (fences & CLK_LOCAL_MEM_FENCE)
        s->fenced_local = s->last_barrier;
    if (fences & CLK_GLOBAL_MEM_FENCE)
        s->fenced_global = s->last_barrier;
}

// Races

INLINE ulong item_of(global State *s, ulong entry) { return entry & ((1ul << s->item_bits) - 1); }
INLINE ulong time_of(global State *s, ulong entry) { return entry >> s->item_bits & last_tick(s); }

// Whether atomics handed the earlier access over: its maker released since, and `item` acquired.
bool handed_over(global State *s, ulong item, ulong earlier)
{
    ulong maker = item_of(s, earlier), id = item - s->first_item;
    ulong reach = s->group_acquired | (id < s->members ? s->acquired[id] : 0);
    if (reach < (maker < s->first_item ? REACHES_ALL : REACHES_GROUP))
        return false;
    ulong its_group = maker - maker % s->stride + s->stride - 1;
    return time_of(s, earlier) < max(s->released[maker], s->released[its_group]);
}

// Whether nothing orders `item` after the access in an entry of the history.
INLINE bool concurrent(global State *s, global Object *object, ulong item, ulong earlier)
{
    ulong maker = item_of(s, earlier), first = s->first_item;
    if (!earlier)
        return false;
    if (maker < first) {
        if (object->is_local)  // another group's memory
            return false;
    } else {
        ulong fenced = object->is_local ? s->fenced_local : s->fenced_global;
        if (time_of(s, earlier) < fenced)
            return false;
        // The items of a sub-group run in step, so they count as one.
        bool same = ((maker - first) ^ (item - first)) < s->sub_group_size;
        ulong copier = first + s->stride - 1;
        if (same && (maker == copier) == (item == copier) && !(earlier >> SHARED_SHIFT & 1))
            return false;
    }
    return !(s->released && handed_over(s, item, earlier));
}

INLINE bool conflict(ulong first, ulong second)
{
    return first == WRITE || second == WRITE || (first == READ && second == UPDATE)
        || (first == UPDATE && second == READ);
}

HOOK void report_race(
    global State *s, ulong item, ulong site, long number, long position, ulong earlier)
{
    bool barrier_between = item_of(s, earlier) >= s->first_item
        && time_of(s, earlier) < s->last_barrier;
    report(s, item, site, number, position, earlier, barrier_between);
}

// Each granule remembers its last plain write, and one other access: of those that are concurrent,
// one that is enough to convict any later writer. `changes` is 0 for a write of what is there.
HOOK void watch_access(
    global State *s, ulong item, ulong site, long number, ulong position, ulong size, ulong how,
    ulong changes)
{
    global Object *object = s->objects + number;
    if (how & BY_COPY)
        item = s->first_item + s->stride - 1;
    how &= ~BY_COPY;
    ulong now = how << HOW_SHIFT | min(number_of(site), (ulong)LAST_SITE) << SITE_SHIFT
        | s->clock << s->item_bits | item;
    ulong racing = 0, last = (position + size - 1) >> object->granule_bits;
    for (ulong granule = position >> object->granule_bits; granule <= last; granule++) {
        global ulong *write = object->history + (granule << object->slot_bits);
        global ulong *other = write + object->slot_bits;
        bool written = *write >> HOW_SHIFT == WRITE;
        if (written && (how != WRITE || changes) && concurrent(s, object, item, *write))
            racing = *write;
        ulong earlier = *other, earlier_how = earlier >> HOW_SHIFT;
        bool open = earlier_how != WRITE && concurrent(s, object, item, earlier);
        if (open && conflict(how, earlier_how))
            racing = earlier;

        if (how == WRITE) {
            *write = now;
        } else if (open) {
            bool outlives = item_of(s, earlier) < s->first_item || earlier >> SHARED_SHIFT & 1;
            if (!outlives && how == earlier_how)
                *other = now | 1ul << SHARED_SHIFT;
        } else if (!written || (*write ^ now) << (64 - SITE_SHIFT)) {  // or its own write says it all
            *other = now;
        }
    }
    if (racing)
        report_race(s, item, site, number, position, racing);
}

HOOK void acquire(global State *s, ulong item, long number)
{
    ulong reach = s->objects[number].is_local ? REACHES_GROUP : REACHES_ALL;
    s->acquired[item - s->first_item] |= reach;
    s->anyone_acquired |= reach;
}

// An item publishes all that it has done, and all that its group did before their last barrier.
HOOK void release(global State *s, ulong item, long number)
{
    if (!s->released)
        return;
    s->released[item] = tick(s);
    if (!s->objects[number].is_local)
        s->released[s->first_item + s->stride - 1] = s->last_barrier;
}
