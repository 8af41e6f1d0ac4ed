// Bounds the pages of freed large blocks that stay resident. glibc unmaps such blocks at once. jemalloc keeps
// them for ten seconds, or for as long as the program is idle, and a block with its own mapping cannot use
// them.
#pragma once

#include <cstddef>

namespace mi::ledger::freed_pages {

// After jemalloc has been given the bytes. This may return all free pages to the kernel.
void add(size_t bytes);
// For bytes that jemalloc has recycled, or has returned itself.
void remove(size_t bytes);

// These return all free pages to the kernel. False if that fails.
bool give_back();
void give_back_if_many();

}  // namespace mi::ledger::freed_pages
