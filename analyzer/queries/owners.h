#pragma once

#include "heap/names.h"

namespace mi {

// Names the field that each block belongs to, such as "Account.history" or "g_rows[…]".
class Owners {
public:
    Owners(const Heap& heap, Names& names);

    // The reference that counts and owns most clearly; none if there is none.
    Edge edge_to(Node block) const { return edges_[block]; }
    Node owner_of(Node block) const { return sources_[block]; }
    bool has_one_reference(Node block) const { return !has_several_[block]; }

    uint32_t id_of(Node block, int depth = 0);
    const std::string& name(uint32_t id) const { return table_.names()[id]; }

private:
    const Heap& heap_;
    Names& names_;
    std::vector<Edge> edges_;
    std::vector<Node> sources_;
    Bits has_several_;
    NameTable table_;
    std::map<std::tuple<bool, uint32_t, PathId>, uint32_t> known_;
};

}  // namespace mi
