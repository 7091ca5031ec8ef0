// The event of an async copy: the one that was given, or else a new one. The caller does the
// copying. This call is where the checker finds the arguments, which a work-group must agree on.
ulong async_copy_event(void *destination, void *source, size_t count, size_t stride, ulong event)
{
    return event | 1;
}
