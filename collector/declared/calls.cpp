#include "declared/calls.h"

#include <mutex>

#include "declared/objects.h"

namespace mi::declared {
namespace {

NameId tier_of(Key key) {
    if (Remote::is_one(key)) return process_name(Remote::from(key).process);
    if (key == 0) return own_process;
    const Pinned object(key);
    if (!object) count(Misuse::unknown_object);
    return object && object->tier != 0 ? object->tier : own_process.load();
}

}  // namespace

void count_call(Key from, Key to, NameId method, unwind::StackId stack) {
    const Call wanted{{0}, method, tier_of(from), tier_of(to), stack, 0};
    const auto fields = [](const Call& call) {
        return std::tie(call.method, call.from, call.to, call.stack);
    };
    auto& shard = call_table.shard(wanted.hash());
    const std::lock_guard guard(shard);
    uint32_t number = call_table.find(shard, wanted.hash(),
                                      [&](const Call& call) { return fields(call) == fields(wanted); });
    if (number == 0) {
        if ((number = call_table.take(shard)) == 0) return;
        Call& call = call_table[number];
        std::tie(call.method, call.from, call.to, call.stack) = fields(wanted);
        call_table.link(shard, number, wanted.hash());
    }
    std::atomic<uint64_t>& total = call_table[number].count;
    total.store(total.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace mi::declared
