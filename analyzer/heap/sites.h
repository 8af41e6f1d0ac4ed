#pragma once

#include <deque>
#include <map>

#include "graph/graph.h"
#include "symbols/elf/symbolizer.h"

namespace mi {

// One line of a call stack.
struct CallFrame {
    std::string function;  // or module+offset
    std::string location;  // file:line; empty if unknown
    std::string module;
    bool inlined = false;
    bool plumbing = false;  // in an allocator or the standard library

    std::string text() const { return location.empty() ? function : function + " (" + location + ")"; }
};

using SiteId = uint32_t;

// Names allocation stacks. A stack's site is its first frame that is not plumbing (an allocator or the
// standard library). If all frames are plumbing, it is the first that is not in an allocator.
class Sites {
public:
    Sites(const Snapshot& snapshot, Symbolizer& symbolizer);

    SiteId site_of(StackId stack) {
        return site_of_stack_[stack] != none ? site_of_stack_[stack] : find(stack);
    }
    const CallFrame& site(SiteId id) const { return sites_[id]; }

    // Innermost first.
    std::vector<CallFrame> whole_stack(StackId stack);
    // From the site outwards, without plumbing.
    std::vector<CallFrame> short_stack(StackId stack, size_t most);
    // The frames at one place, innermost first; more than one where functions were inlined.
    const std::vector<CallFrame>& frames_at(Place place);

    // The same for the innermost return address of the stack.
    const std::vector<CallFrame>& frames_of(StackId stack);

private:
    SiteId find(StackId stack);
    SiteId own_site(StackId stack);
    SiteId intern(const CallFrame& frame);

    const Snapshot& snapshot_;
    Symbolizer& symbolizer_;
    std::vector<std::unordered_map<uint64_t, std::vector<CallFrame>>> frames_;  // by module and address
    std::deque<CallFrame> sites_;
    std::map<std::string, SiteId> site_ids_;
    std::vector<SiteId> site_of_stack_;
    std::vector<SiteId> own_site_of_stack_;
};

}  // namespace mi
