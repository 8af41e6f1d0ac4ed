#include "unwind/stack_table.h"

namespace mi::unwind {

StackId StackTable::add(std::atomic<StackId>& link, StackId parent, SiteId site, StackId limit) {
    if (end_.load(std::memory_order_relaxed) >= limit) return no_stack;
    const StackId id = end_.fetch_add(1, std::memory_order_relaxed);
    StackNode* node = nodes_.provide(id);
    if (node == nullptr) return no_stack;
    node->site = site;
    node->parent = parent;
    StackId present = no_stack;
    return link.compare_exchange_strong(present, id) ? id : present;
}

}  // namespace mi::unwind
