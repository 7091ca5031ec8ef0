// The out-of-line code of `counting.py`. `counters.py` supplies the types and the names in capitals.
//
// Work-items run here one after another, so a warp's requests are gathered lane by lane, and are
// settled when the next warp starts.

#define HOOK __attribute__((cold))

// An address is an object's number above a position in it, so every object starts a sector.
#define OBJECT_SHIFT 48
#define IS_LOCAL (1ul << 63)

global Request *request_at(global Counters *c, ulong index)
{
    return (global Request *)(c->requests + index * (sizeof(Request) / 8 + c->warp_size));
}

global ulong *addresses_of(global Request *request) { return (global ulong *)(request + 1); }

// Sorts the addresses in one space of the lanes from `first` on, and returns their number.
int gather(global Request *request, int first, int lanes, ulong space, ulong *sorted)
{
    int count = 0;
    for (int lane = first; lane < first + lanes; lane++) {
        ulong address = addresses_of(request)[lane];
        if (!(request->lanes >> lane & 1) || (address & IS_LOCAL) != space)
            continue;
        int at = count++;
        for (; at && sorted[at - 1] > address; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = address;
    }
    return count;
}

// How many different pieces of `piece` bytes the accesses touch.
ulong pieces(const ulong *sorted, int count, ulong size, ulong piece)
{
    ulong total = 0, covered = 0;
    for (int i = 0; i < count; i++) {
        ulong end = (sorted[i] + size - 1) / piece + 1;
        total += end - max(sorted[i] / piece, covered);
        covered = end;
    }
    return total;
}

// A bank serves one word at a time, to as many lanes as want it.
ulong extra_passes(const ulong *sorted, int count, ulong size)
{
    uchar words[BANKS] = {0}, most = 1;
    ulong word = 0;
    for (int i = 0; i < count; i++)
        for (word = max(word, sorted[i] / BANK_WIDTH); word * BANK_WIDTH < sorted[i] + size; word++)
            most = max(most, ++words[word % BANKS]);
    return most - 1;
}

HOOK void settle(global Counters *c, global Request *request)
{
    global Total *total = c->totals + request->site;
    ulong sorted[WIDEST_WARP], size = request->size;
    int count = gather(request, 0, c->warp_size, 0, sorted);
    total->requests++;
    if (!size) {
        total->divergent_branches += sorted[0] != sorted[count - 1];
        return;
    }
    total->sectors += pieces(sorted, count, size, SECTOR);
    total->fewest_sectors += (pieces(sorted, count, size, 1) + SECTOR - 1) / SECTOR;
    if (count == popcount(request->lanes))
        return;
    // Wide elements take several passes anyway, each for as many lanes as would fill the banks.
    int together = BANKS;
    while (together > 1 && together * size > BANKS * BANK_WIDTH)
        together /= 2;
    for (int first = 0; first < c->warp_size; first += together) {
        count = gather(request, first, together, IS_LOCAL, sorted);
        total->bank_conflicts += extra_passes(sorted, count, size);
    }
}

HOOK void settle_warp(global Counters *c)
{
    for (ulong index = 0; index < c->pending; index++)
        settle(c, request_at(c, index));
    c->pending = c->spiller = 0;
}

// The table is never cleared: a bucket is in use only if a pending request points back to it.
global Request *find_request(global Counters *c, ulong key)
{
    for (ulong bucket = (key >> 32) % BUCKETS;; bucket = (bucket + 1) % BUCKETS) {
        global Request *request = request_at(c, c->buckets[bucket]);
        if (c->buckets[bucket] >= c->pending || request->bucket != bucket) {
            request = request_at(c, c->buckets[bucket] = c->pending++);
            *request = (Request){.key = key, .bucket = bucket};
        }
        if (request->key == key)
            return request;
    }
}

// The lanes of a warp that come to a site by the same `path` would be there together on a GPU.
HOOK void join(global Counters *c, ulong item, ulong site, ulong path, ulong address, ulong size)
{
    if (!c->pending || item - c->warp_start >= c->warp_size) {
        settle_warp(c);
        c->warp_start = item - item % c->stride % c->warp_size;
    }
    global Request *request = find_request(c, (path + site) * 0x9E3779B97F4A7C15);
    request->site = site;
    request->size = size;
    request->lanes |= 1ul << (item - c->warp_start);
    addresses_of(request)[item - c->warp_start] = address;
    if (c->pending > MOST_REQUESTS) {  // It counts alone, which is right only for one lane.
        settle(c, request_at(c, --c->pending));
        c->is_inexact |= c->spiller && c->spiller != item + 1;
        c->spiller = item + 1;
    }
}

HOOK void log_event(
    global Counters *c, ulong item, ulong site, ulong what, long object, long position, ulong made)
{
    if (c->logged < c->log_capacity)
        c->log[c->logged] = (Event){item, site, what, object, position, made};
    c->logged++;
}

HOOK void count_access(
    global Counters *c, ulong item, ulong site, ulong path, ulong what, long object, long position,
    ulong size, ulong is_local)
{
    c->totals[site].object = object;
    if (c->traffic && !is_local) {
        c->traffic[2 * item] += what != WRITES;
        c->traffic[2 * item + 1] += what != READS;
    }
    ulong address = ((ulong)object << OBJECT_SHIFT) + position & ~IS_LOCAL;
    join(c, item, site, path, address | (is_local ? IS_LOCAL : 0), size);
}

HOOK void count_line(global Counters *c, ulong site) { c->totals[site].executions++; }

HOOK void give_path(global Counters *c, ulong path) { c->path = path; }

HOOK ulong take_path(global Counters *c) { return c->path; }
