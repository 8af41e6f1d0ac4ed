#pragma once

#include "inference/typing.h"

namespace mi {

using ViewId = uint32_t;

// Creates and interns views. It also finds the view that follows from a block's own vtable or allocation
// stack, whatever points at the block.
class Views {
public:
    Views(const LinkedSnapshot& snapshot, Types& types, Slots& slots, std::deque<View>& views);

    const View& operator[](ViewId id) const { return *by_id_[id]; }

    // The handle that leads to such blocks. Null unless the view is that of a container's part.
    const Handle* handle_of(ViewId id) const { return id < handles_.size() ? handles_[id] : nullptr; }

    // With the role prefix, object or array.
    ViewId plain(View::Role role, TypeId type);
    ViewId array(TypeId type, uint64_t offset) { return intern(View::Role::array, type, offset); }
    // The view of a block that is one `type`. A control block or a node is named after the value that it
    // wraps.
    ViewId object(TypeId type);
    ViewId object_after_header(TypeId type, uint64_t offset) {
        return intern(View::Role::object, type, offset);
    }
    ViewId part(View::Role role, const Handle& handle, TypeId element, uint64_t offset);

    // Whether the view's type may go on to the end of the block.
    bool is_open(ViewId id) {
        if (id >= is_open_.size() || !is_open_[id]) [[unlikely]]
            find_whether_open(id);
        return *is_open_[id];
    }

    // The view that follows from the block's vtable, or from the template that allocated it as one object. 0
    // if there is no such evidence.
    ViewId evident(Node block);
    // The view that follows from the allocator template in the block's stack. That gives the element type,
    // but not how many elements are in use.
    ViewId of_storage(Node block);
    Allocation allocation_of(Node block);
    // The type of the pointer that received the block, unless a wrapper may have put a header before that
    // object.
    TypeId received_type_of(Node block);
    // Identifies the call site that allocated the block, if that passes the block's size as a constant.
    // Otherwise returns 0.
    uint32_t sized_site_of(Node block);

private:
    struct SizedSite {
        uint64_t size = UINT64_MAX;
        uint32_t number = 0;
    };

    // Calls visit(place, allocation) for the innermost call of the stack, and then for each caller that the
    // block is returned to.
    template <class Visit>
    void for_allocating_calls(StackId stack, Visit visit);

    void find_whether_open(ViewId id);

    // If `name` is empty, the view is named after its container or type.
    ViewId intern(View::Role role, TypeId type, uint64_t offset, const Handle* handle = nullptr,
                  std::string_view name = "");

    const LinkedSnapshot& snapshot_;
    Types& types_;
    Slots& slots_;
    std::deque<View>& views_;
    std::vector<const View*> by_id_;  // quicker to index
    std::map<std::tuple<View::Role, TypeId, uint64_t, const Handle*>, ViewId> ids_;
    std::unordered_map<TypeId, ViewId> objects_;
    std::vector<std::optional<Allocation>> allocations_;  // by stack
    std::vector<SizedSite> sized_sites_;                  // by stack
    std::map<std::pair<ModuleId, uint64_t>, uint32_t> site_numbers_;
    std::optional<Bits> has_header_;            // by stack
    std::vector<std::optional<bool>> is_open_;  // by view
    std::vector<const Handle*> handles_;        // by view
};

}  // namespace mi
