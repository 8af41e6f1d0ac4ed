#include "ownership/stated_strengths.h"

#include "ownership/evidence.h"

namespace mi {
namespace {

using Stated = DescribedField::Strength;

class Statement {
public:
    Statement(const LinkedSnapshot& snapshot, const Typing& typing, Types& types, Described& described,
              Reasons& reasons)
        : snapshot_(snapshot),
          typing_(typing),
          types_(types),
          described_(described),
          reasons_(reasons),
          is_entered_(snapshot.block_count()) {}

    void apply_to(const Variable& variable) {
        const Pointers pointers(variable);
        for (uint32_t index = 0; index < pointers.size(); index++)
            set(pointers.edge(index), stated_at(variable.type, pointers.offset(index)));
    }

    void apply_to(Node block) {
        const View& view = typing_.view(block);
        if (view.type == no_type || view.stride == 0) return;
        const bool repeats = view.role == View::Role::array || view.role == View::Role::buffer;
        const Pointers pointers(snapshot_.references, typing_, block);
        for (uint32_t index = pointers.first_from(view.offset); index < pointers.size(); index++) {
            const uint64_t offset = pointers.offset(index) - view.offset;
            set(pointers.edge(index), stated_at(view.type, repeats ? offset % view.stride : offset));
        }
    }

private:
    // The outermost statement about the fields that `offset` lies in.
    Stated stated_at(TypeId id, uint64_t offset, int depth = 0) {
        constexpr int deepest = 64;
        const Type& type = types_[id];
        if (depth > deepest) return Stated::unstated;
        if (type.kind == Type::Kind::array) {
            const uint64_t stride = types_[type.target].size;
            return stride == 0 ? Stated::unstated : stated_at(type.target, offset % stride, depth + 1);
        }
        for (const Field& field : type.fields) {
            const Type& part = types_[field.type];
            const bool is_open = part.kind == Type::Kind::array && &field == &type.fields.back();
            if (field.kind == Field::Kind::virtual_base || offset < field.offset ||
                (offset - field.offset >= part.size && !is_open))
                continue;
            const DescribedField* own = described_.field(id, field);
            const Stated stated = own != nullptr && own->strength != Stated::unstated
                                      ? own->strength
                                      : stated_at(field.type, offset - field.offset, depth + 1);
            if (stated != Stated::unstated) return stated;
        }
        return Stated::unstated;
    }

    void set(Edge first, Stated stated) {
        if (stated == Stated::unstated) return;
        const EdgeRule rule = stated == Stated::owning   ? EdgeRule::stated_owner
                              : stated == Stated::borrow ? EdgeRule::stated_borrow
                                                         : EdgeRule::stated_unknown;
        for (std::vector<Edge> edges{first}; !edges.empty();) {
            const Edge edge = edges.back();
            edges.pop_back();
            const Node target = snapshot_.references.target[edge];
            if (typing_.label(edge).hold != Hold::owner || !typing_.view(target).is_part()) {
                reasons_.of_edge[edge] = Reasons::plain(rule);
            } else if (!is_entered_[target]) {
                is_entered_[target] = true;
                add_elements(target, edges);
            }
        }
    }

    // Links and unused slots stay what they are.
    void add_elements(Node part, std::vector<Edge>& edges) const {
        const Pointers pointers(snapshot_.references, typing_, part);
        for (uint32_t index = 0; index < pointers.size(); index++) {
            const Hold hold = typing_.label(pointers.edge(index)).hold;
            if (hold != Hold::link && !Label(0, hold).is_no_pointer()) edges.push_back(pointers.edge(index));
        }
    }

    const LinkedSnapshot& snapshot_;
    const Typing& typing_;
    Types& types_;
    Described& described_;
    Reasons& reasons_;
    Bits is_entered_;  // by block
};

}  // namespace

void apply_stated_strengths(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                            Described& described, std::span<const Variable> variables, Reasons& reasons) {
    if (!described.states_strengths()) return;
    Statement statement(snapshot, typing, types, described, reasons);
    for (const Variable& variable : variables) statement.apply_to(variable);
    for (Node block = 0; block < snapshot.block_count(); block++) statement.apply_to(block);
}

}  // namespace mi
