#pragma once

#include "heap/anchors.h"
#include "heap/sites.h"
#include "support/name_table.h"

namespace mi {

// The prefix of a reference's place if that is a local variable.
inline constexpr std::string_view local_prefix = "local ";

class Values;

// A kind is a set of objects that are reported under one name. They have the same type or, if they are
// untyped, the same allocation site or anchor (see anchors.h).
using KindId = uint32_t;

// Indexed by format::Kind. The last is for the blocks that are not declared.
inline constexpr const char* category_names[] = {"class objects", "anonymous data", "tables",
                                                 "strings",       "boxes",          "other heap blocks"};
// The same categories as a selector spells them.
inline constexpr const char* category_words[] = {"object", "data", "table", "string", "box", "block"};
inline constexpr size_t undeclared_category = 5;

// What the nodes and edges of a heap are called.
class Names {
public:
    explicit Names(Heap& heap);

    // Null unless the snapshot has contents, and the answer may show them.
    Values* values() { return heap_.shows_values() ? &required_values("") : nullptr; }
    // Throws if the snapshot has no contents. `wanted` names what needs them, such as "--field".
    Values& required_values(std::string_view wanted);

    Sites& sites() { return sites_; }
    SiteId site_of(Node object) { return sites_.site_of(heap_.snapshot().objects.stack[object]); }

    // Of an object, or of a root's field.
    KindId kind_of(Node node) {
        const std::vector<uint32_t>& view_of = heap_.typing().view_of;
        const KindId known = node < view_of.size() ? kind_of_view_[view_of[node]] : none;
        return known != none ? known : kind_without_known_view(node);
    }
    bool is_typed(Node object) const;
    const std::string& kind_name(KindId kind) const { return kinds_.names()[kind]; }
    const std::vector<std::string>& kind_names() const { return kinds_.names(); }
    const std::string& class_name_of(ClassId id);

    // The name as in the source code, so static variables in different files may have the same one.
    std::string plain_root_name(Node root);
    // An unambiguous name. It includes the process if several are joined, and the module, file or address if
    // another root has the same name.
    std::string root_name(Node root);
    std::string variable_name(const Root& root);
    std::string thread_name(ThreadId thread) const;

    // An index into category_names.
    size_t category_of(Node object) const {
        const Declaration* declaration = heap_.declaration(object);
        return declaration != nullptr ? static_cast<size_t>(declaration->kind) : undeclared_category;
    }
    // The node's tier, or "". Only declared objects have a tier, which by default is their process's name.
    const std::string& tier_of(Node node) const;

    std::string name_of(Node node) {
        return heap_.is_root(node) ? root_name(node) : kind_name(kind_of(node));
    }
    // Where in `source` the reference lies: "orders[…]" if via_is_field, or "+24" or "stack frame of main".
    bool via_is_field(Node source, Edge edge) const;
    std::string via(Node source, Edge edge);

private:
    KindId kind_without_known_view(Node object);
    bool is_stream_buffer(Node object);
    KindId anchored_kind(Node object);
    KindId site_kind(SiteId site, bool mapping);
    std::string name_in_process(Node root);
    void qualify_namesakes();
    std::string stack_word_name(ThreadId thread, uint64_t offset);

    Heap& heap_;
    Sites sites_;
    NameTable kinds_;
    std::vector<KindId> kind_of_class_;
    std::vector<KindId> kind_of_view_;
    std::vector<KindId> kind_of_site_;  // two per site: of blocks, and of mappings
    std::optional<Anchors> anchors_;
    std::shared_ptr<Values> values_;
    std::vector<KindId> kind_of_group_;
    std::optional<std::unordered_map<Node, std::string>> qualifiers_;
};

}  // namespace mi
