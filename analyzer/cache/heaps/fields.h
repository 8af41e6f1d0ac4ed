// The fields of each structure in a cache entry. They are bound by position, so that a new field fails the
// build until it is listed here.
#pragma once

#include "heap/heap.h"

#define MI_FIELDS(Structure, ...)                          \
    template <class Archive>                               \
    void archive_fields(Archive& each, Structure& value) { \
        auto& [__VA_ARGS__] = value;                       \
        each(__VA_ARGS__);                                 \
    }

namespace mi {

// NOLINTBEGIN(bugprone-macro-parentheses)
MI_FIELDS(Process, program, run, trigger, pid, number, epoch, time_ms, label, name, has_contents)
MI_FIELDS(JoinedProcess, process, first_module, first_thread)
MI_FIELDS(Module, path, build_id, checksum, base, main)
MI_FIELDS(Class, mangled_name, vtable, is_glibs, is_counted)
MI_FIELDS(Thread, name, tid, main, ended, waits, frames)
MI_FIELDS(MemoryFile, path, size)
MI_FIELDS(Arena, threads, used, cached, free, returned, trimmable, top, is_main)
MI_FIELDS(History, is_recorded, duration, peak, peak_time, midway, births, moments, stacks)
MI_FIELDS(Occupancy, numbers, tables, slot_bits)
MI_FIELDS(Gap, kind, amount, name)
MI_FIELDS(Record, name, attributes)
MI_FIELDS(References, first, target, from, into)
MI_FIELDS(Objects, address, size, stack, class_id, birth, equal_group)
MI_FIELDS(StringBuffers, block, bytes)
MI_FIELDS(DescribedLayout, header, reference, alignment, is_array, fields)
MI_FIELDS(Hooked, names, declarations, pools, remote_edges, remote_holds, calls, layouts)
MI_FIELDS(Snapshot, path, process, processes, resident, modules, frames, classes, threads, unjoined_threads,
          memory_files, allocator, malloc_settings, arenas, history, gaps, names, hooked, objects,
          heap_block_count, total_size, unusual_blocks, mappings, strings, occupancy, equal_group_count,
          root_sources)

MI_FIELDS(View, role, name, type, offset, stride, part, type_name, type_alias, lookup, order, key, key_offset,
          has_counts, destroys_its_object)
MI_FIELDS(Typing, views, view_of, paths, labels, contained_nodes, in_use, lengths, trust, has_sole_owner,
          has_sharers, is_control_block, has_shared_ptr, expired, contested, unsure_slots)
MI_FIELDS(Root, kind, owner, address, symbol, symbol_index, whole, field)
MI_FIELDS(Roots, list, source_of_reference)
MI_FIELDS(EdgesApart, weak, loose)
MI_FIELDS(Reason, rule, function)
MI_FIELDS(Reasons, list, of_edge)
MI_FIELDS(Classified, references, class_names, class_sizes, roots, typing, type_requests, edges_apart,
          weak_holds, entries, root_count, live, doubted, reasons, ignored, shared_with_words,
          unused_descriptions)
MI_FIELDS(DominatorTree, parent, order, subtree_end)
MI_FIELDS(Holders, of, roots, sets)
MI_FIELDS(Derived, dominators, retained_sizes, holders)
MI_FIELDS(Releases::Value, loads, virtual_calls, is_freed, reaches_callback, is_lost, condition,
          is_freed_from_before)
MI_FIELDS(Releases, source, function, values)
MI_FIELDS(CodeAnswer<Releases>, answer, steps, is_late)
MI_FIELDS(CodeAnswer<uint64_t>, answer, steps, is_late)
MI_FIELDS(CodeAnswers, of_types, of_methods, class_sizes, steps)
MI_FIELDS(SymbolSources, modules, other_paths, problems, stamps)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace mi

#undef MI_FIELDS
