"""How each kind of C parameter becomes an argument of the Python API, or receives its result.

The conversions are source text, so that `marshal` can join them into one flat function for each
entry point: a call in Python costs as much as a peer's whole `clSetKernelArg`. In the text, `{0}`,
`{1}`... are the kind's own C parameters, `a0`, `a1`... are the function's, and `result` is what the
API returned.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    layout: str  # a letter for each C parameter: "i" has 32 bits, "p" has 64, "e" is errcode_ret
    arguments: str = ""
    before: str = ""
    after: str = ""
    returns: str = ""  # if the function returns a pointer, and not a status


_STORE_EVENT = "if {0}: write.pack_word(MEMORY, {0}, handle_of(result))"

KINDS = {
    "-": Kind("p"),
    # Inputs
    "object": Kind("p", "find({0}, {0})"),
    "uint": Kind("i", "{0}"),
    "int": Kind("i", "{0} - ({0} >> 31 << 32)"),
    "ulong": Kind("p", "{0}"),
    "size": Kind("p", "{0}"),
    "address": Kind("p", "Address({0}) if {0} else None"),
    "string": Kind("p", "read.string({0})"),
    "size3": Kind("p", "read.words({0}, 3)"),
    "origin": Kind("p", "read.origin(find({name}), {0})"),  # Its name is the image's parameter.
    "region": Kind("p", "read.words({0}, 2)"),
    "format": Kind("p", "read.image_format({0})"),
    "description": Kind("p", "read.image_description({0})"),
    "image_and_color": Kind("pp", "find({0}, {0}), read.color(find({0}), {1})"),
    "pattern": Kind("pp", "read.small_block({0}, {1})"),
    "value": Kind("pp", "read.small_block({1}, {0})"),
    "blob": Kind("pp", "read.block({0}, {1})"),
    "properties": Kind("p", "read.properties({0})"),
    "context_properties": Kind("p", "read.context_properties({0})"),
    "semaphore_properties": Kind("p", "read.semaphore_properties({0})"),
    "partition": Kind("p", "read.partition({0})"),
    "objects": Kind("ip", "read.objects({0}, {1}, '{name}')"),
    "addresses": Kind("ip", "read.addresses({0}, {1}, '{name}')"),
    "svm_ranges": Kind("ipp", "read.addresses({0}, {1}, 'svm_pointers'), read.words({2}, {0})"),
    # Only other types of semaphore than ours have payloads, so those are not read.
    "semaphores": Kind("ipp", "read.objects({0}, {1}, 'sema_objects'), None"),
    "sources": Kind("ipp", "read.sources({0}, {1}, {2})"),
    "binaries": Kind(
        "ipppp",
        "read.objects({0}, {1}, 'device_list'), read.binaries({0}, {2}, {3})",
        after="write.ints({4}, [0] * {0})",
    ),
    "headers": Kind("ipp", "read.objects({0}, {1}, 'input_headers'), read.header_names({0}, {2})"),
    "kernel_argument": Kind("pp", "read.kernel_argument(find(a0), a1, {0}, {1}), {0}"),
    "native_call": Kind("pppipp", "*read.native_call({0}, {1}, {2}, {3}, {4}, {5})"),
    "wait": Kind("ip", "read.wait_list({0}, {1}) if {0} or {1} else None"),
    # A work_dim that is out of range becomes an empty tuple, and a NULL global size becomes zeros.
    "range": Kind(
        "ipp",
        "sizes(MEMORY, {1}) if {1} else None, sizes(MEMORY, {2}) if {2} else sizes(bytes(24))",
        before="sizes = READ_SIZES[{0} if {0} < 4 else 0]",
    ),
    "local_size": Kind("p", "sizes(MEMORY, {0}) if {0} else None"),
    # The first three and the last four parameters of every clCommand* function
    "recording": Kind("ppp", "find({0}, {0}), find({1}, {1}), read.properties({2})"),
    "recorded": Kind(
        "ippp",
        "command_buffers.sync_points({0}, {1}), {3} != 0",
        after="command_buffers.store_recorded(result, {2}, {3})",
    ),
    "updates": Kind("ipp", "*command_buffers.updates({0}, {1}, {2})"),
    # A callback and its user data
    "callback": Kind("pp", "callbacks.for_object({0}), {1} or None"),
    "context_callback": Kind("pp", "callbacks.for_context({0}), {1} or None"),
    "event_callback": Kind("pp", "callbacks.for_event({0}), {1} or None"),
    "free_callback": Kind("pp", "callbacks.for_svm_free({0}), {1} or None"),
    # Outputs
    "created": Kind(
        "e", after="if {0}: write.pack_int(MEMORY, {0}, 0)", returns="handle_of(result)"
    ),
    "allocation": Kind("", returns="result or 0"),
    "allocated": Kind("e", after="write.ints({0}, (0,))", returns="result"),
    "function_name": Kind(
        "p", "read.string({0})", returns="dispatch.extension_address(result, {0})"
    ),
    "event": Kind("p", "{0} != 0", after=_STORE_EVENT),
    "required_event": Kind("p", before="read.not_null({0}, 'event')", after=_STORE_EVENT),
    "mapped": Kind(
        "pe",
        "{0} != 0",
        after="write.word({0}, handle_of(result.event)); write.ints({1}, (0,))",
        returns="result.address",
    ),
    "pitches": Kind(
        "pp",
        before="write.check_pitches(find(a1), a3, {0}, {1})",
        after="write.word({0}, result.row_pitch); write.word({1}, result.slice_pitch)",
    ),
    "old_value": Kind("p", after="write.word({0}, result)"),
    "timestamp": Kind(
        "p", before="read.not_null({0}, 'host_timestamp')", after="write.word({0}, result)"
    ),
    "timestamps": Kind(
        "pp",
        before="read.not_null({0} and {1}, 'device_timestamp or host_timestamp')",
        after="write.word({0}, result[0]); write.word({1}, result[1])",
    ),
    "suggestion": Kind(
        "p",
        before="read.not_null({0}, 'suggested_local_work_size')",
        after="write.words({0}, result)",
    ),
    "info": Kind("ippp", "{0}", after="write.info(entry.queries[{0}], result, {1}, {2}, {3})"),
    "sub_group_info": Kind(
        "ippppp",
        "{0}, read.sub_group_input({1}, {2})",
        after="write.sub_group_info(entry.queries[{0}], result, {3}, {4}, {5})",
    ),
    "ids": Kind(
        "ipp",
        before="write.check_ids({0}, {1}, {2}, '{name}')",
        after="write.handles(result, {0}, {1}, {2})",
    ),
    "formats": Kind("ipp", after="write.formats(result, {0}, {1}, {2})"),
    "new_objects": Kind("ipp", after="write.new_objects(result, {0}, {1}, {2}, '{name}')"),
}


def kind_of(parameter: str) -> Kind:
    return KINDS[parameter.partition(":")[0]]
