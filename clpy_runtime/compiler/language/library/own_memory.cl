// Read and write the memory of pipes and outboxes, at any alignment. The checker watches a
// program's own accesses but not the library's, and this memory is no object that it knows.

uchar peek_i8(ulong address) { return *(global uchar *)address; }
ushort peek_i16(ulong address) { return *(global unaligned_ushort *)address; }
uint peek_i32(ulong address) { return *(global unaligned_uint *)address; }
ulong peek_i64(ulong address) { return *(global unaligned_ulong *)address; }

void poke_i8(ulong address, uchar word) { *(global uchar *)address = word; }
void poke_i16(ulong address, ushort word) { *(global unaligned_ushort *)address = word; }
void poke_i32(ulong address, uint word) { *(global unaligned_uint *)address = word; }
void poke_i64(ulong address, ulong word) { *(global unaligned_ulong *)address = word; }
