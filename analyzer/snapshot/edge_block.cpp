#include "snapshot/edge_block.h"

#include "snapshot/list_reader.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {

void EdgeBlock::parse(pugi::xml_node block) {
    edges_.clear();
    remote_edges_.clear();
    remote_holds_.clear();
    for (const pugi::xml_node node : block.children()) {
        const Element element(node);
        if (element.name() == "held") {
            element.expect_leaf("held");
            remote_holds_.push_back(
                {element.index("o", limits::objects), element.index("by", format::most_names)});
            continue;
        }
        element.expect_leaf("e");
        DeclaredEdge edge;
        edge.is_of_root = element.has("root");
        edge.source = element.index(edge.is_of_root ? "root" : "o", limits::objects);
        parse_list(element.required("r"), edge);
    }
}

[[gnu::flatten]] void EdgeBlock::parse_list(pugi::xml_attribute list, DeclaredEdge edge) {
    for (ListReader reader(list); reader.has_next();) {
        edge.hold = static_cast<format::Hold>(reader.one_of(format::hold_letters));
        edge.field = reader.number<NameId>();
        edge.index = reader.take('.') ? reader.number<uint64_t>() : 0;
        reader.one_of(":");
        const auto target = reader.number<uint64_t>();
        if (reader.take('@')) {
            remote_edges_.push_back({edge, reader.number<NameId>(), target});
        } else {
            edges_.emplace_back(edge).target = std::min<uint64_t>(target, no_object);
        }
    }
}

void EdgeBlock::append_to(SnapshotFile& snapshot) const {
    Hooked& hooked = snapshot.hooked;
    const auto is_name = [&](NameId name) { return name != 0 && name < hooked.names.size(); };
    const auto has_source = [&](const DeclaredEdge& edge) {
        return edge.field < hooked.names.size() &&
               (edge.is_of_root ? is_name(edge.source) : hooked.declaration(edge.source) != nullptr);
    };
    const auto require = [](bool holds) {
        if (!holds) throw Error("an edge has an end or a name that does not exist");
    };
    for (const DeclaredEdge& edge : edges_) {
        require(has_source(edge) && edge.target < snapshot.objects.count());
        snapshot.declared_edges.push_back(edge);
    }
    for (const RemoteEdge& remote : remote_edges_) {
        require(has_source(remote.edge) && is_name(remote.process) && remote.address < limits::address);
        hooked.remote_edges.push_back(remote);
    }
    for (const RemoteHold& hold : remote_holds_) {
        require(hooked.declaration(hold.object) != nullptr && is_name(hold.process));
        hooked.remote_holds.push_back(hold);
    }
    if (snapshot.edge_count() > limits::references)
        throw Error("more references than the limit of {}", with_commas(limits::references));
}

}  // namespace mi
