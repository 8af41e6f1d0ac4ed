#pragma once

#include "inference/typing.h"

namespace mi {

using ViewId = uint32_t;

// Makes and numbers views, and knows those that a block shows by itself.
class Views {
public:
    Views(const LinkedSnapshot& snapshot, Types& types, Slots& slots, std::deque<View>& views);

    const View& operator[](ViewId id) const { return views_[id]; }

    // Null unless it is a container's part.
    const Handle* handle_of(ViewId id) const { return id < handles_.size() ? handles_[id] : nullptr; }

    // With the role prefix, object or array.
    ViewId plain(View::Role role, TypeId type);
    ViewId array(TypeId type, uint64_t offset) { return intern(View::Role::array, type, offset); }
    // A block that is one `type`, or is named after the object that `type` wraps.
    ViewId object(TypeId type);
    ViewId part(View::Role role, const Handle& handle, TypeId element, uint64_t offset);

    // By its vtable, or by the template that allocated it as one object. 0 if there is no such evidence.
    ViewId evident(Node block);
    // By the allocator's template, which does not tell how much of it is in use.
    ViewId of_storage(Node block);
    Allocation allocation_of(Node block);
    // A number for the call that asked for just this size with a constant. 0 if there is none.
    uint32_t sized_site_of(Node block);

    // Whether the view is that of a block with reference counts.
    bool has_counts(ViewId id) const { return id < has_counts_.size() && has_counts_[id]; }

private:
    struct SizedSite {
        uint64_t size = UINT64_MAX;
        uint32_t number = 0;
    };

    // Calls visit(place, allocation) for the innermost call, and for each further one that gets the block
    // passed on.
    template <class Visit>
    void for_allocating_calls(StackId stack, Visit visit);

    // Without a `name`, it bears that of its container or type.
    ViewId intern(View::Role role, TypeId type, uint64_t offset, const Handle* handle = nullptr,
                  std::string_view name = "");

    const LinkedSnapshot& snapshot_;
    Types& types_;
    Slots& slots_;
    std::deque<View>& views_;
    std::map<std::tuple<View::Role, TypeId, uint64_t, const Handle*>, ViewId> ids_;
    std::unordered_map<TypeId, ViewId> objects_;
    std::vector<std::optional<Allocation>> allocations_;  // by stack
    std::vector<SizedSite> sized_sites_;                  // by stack
    std::map<std::pair<ModuleId, uint64_t>, uint32_t> site_numbers_;
    std::vector<const Handle*> handles_;  // by view
    Bits has_counts_;
};

}  // namespace mi
