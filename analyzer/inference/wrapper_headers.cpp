#include "inference/wrapper_headers.h"

#include <map>

namespace mi {

Bits stacks_with_headers(const LinkedSnapshot& snapshot) {
    const References& references = snapshot.references;
    Bits is_pointed_at(snapshot.objects.count()), is_pointed_at_start = is_pointed_at;
    for (size_t edge = 0; edge < references.target.size(); edge++) {
        const ObjectId target = references.target[edge];
        if (target >= snapshot.block_count()) continue;
        is_pointed_at[target] = true;
        if (references.into[edge] == 0) is_pointed_at_start[target] = true;
    }
    std::vector<int64_t> votes_by_stack(snapshot.frames.size());
    is_pointed_at.for_each(snapshot.block_count(), [&](ObjectId block) {
        votes_by_stack[snapshot.objects.stack[block]] += is_pointed_at_start[block] ? -1 : 1;
    });
    std::map<std::pair<ModuleId, uint64_t>, int64_t> votes_by_call;
    const auto call_of = [&](size_t stack) {
        const Place place = snapshot.frames[stack].place;
        return std::pair(place.module, place.address);
    };
    for (size_t stack = 1; stack < votes_by_stack.size(); stack++) {
        if (votes_by_stack[stack] != 0) votes_by_call[call_of(stack)] += votes_by_stack[stack];
    }
    Bits has_header(votes_by_stack.size());
    for (size_t stack = 1; stack < votes_by_stack.size(); stack++) {
        const auto votes = votes_by_call.find(call_of(stack));
        has_header[stack] = votes != votes_by_call.end() && votes->second > 0;
    }
    return has_header;
}

}  // namespace mi
