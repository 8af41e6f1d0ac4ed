// A raw pointer owns if the destructor frees it, and only borrows if the destructor is known to leave it
// alone:
//
//     struct Storage { ~Storage() { delete table; }  Table* table;  Server* server; };
//
// Here `table` owns and `server` borrows. A class without a destructor of its own leaves its raw pointers
// alone, and so do the libraries' containers with their elements. Where a destructor's code is missing, or
// was not followed to its end, the pointers that it can see stay unknown.
#include "ownership/destructors.h"

#include "ownership/release_walk.h"
#include "support/messages.h"
#include "support/parallel.h"

namespace mi {
namespace {

using Role = View::Role;

// What is known of the code that destroys the objects around a word.
struct Destruction {
    enum class Kind : uint8_t {
        unknown,
        implicit,  // none of them has a destructor of the program's
        read,      // the destructor's code was followed to its end
    };
    Kind kind = Kind::unknown;
    const Releases* function = nullptr;
    TypeId holder = no_type;         // the innermost of them that is not a library type
    bool is_element = false;         // the word is in a container's element, not in one of its own fields
    bool is_librarys_field = false;  // the word is in a library's field that the catalog does not explain
    bool may_be_absent = false;      // one of them is optional
};

// `T&` in C++, and `&T` or `&[T]` in Rust.
bool is_reference(const Type& type) {
    return type.name.starts_with('&') || (type.kind == Type::Kind::pointer && type.name.ends_with('&'));
}

class Examination {
public:
    Examination(const LinkedSnapshot& snapshot, const Typing& typing, Types& types, const Bits& is_claimed,
                Reasons& reasons)
        : snapshot_(snapshot),
          typing_(typing),
          types_(types),
          evidence_(reasons, is_claimed),
          walk_(snapshot, typing, types, evidence_),
          is_examined_(snapshot.block_count()) {
        find_blocks_that_matter();
    }

    Bits run(std::span<const Variable> variables) {
        for (const Variable& variable : variables) {
            examine({none, Pointers(variable), 0, variable.type, 0}, variable.type,
                    around_whole(variable.type));
            examine_pending_parts();
        }
        // A part whose container was not found still has elements with destructors of their own.
        for (const bool parts : {false, true}) {
            matters_.for_each(snapshot_.block_count(), [&](Node block) {
                const View& view = typing_.view(block);
                if (!view.is_typed() || view.is_part() != parts) return;
                examine_block(block, parts ? Destruction{} : around_whole(view.type));
                examine_pending_parts();
            });
        }
        return evidence_.counted_blocks();
    }

private:
    bool is_open_question(Edge edge) const {
        const Label label = typing_.labels[edge];
        const Node target = snapshot_.references.target[edge];
        return (label.hold == Hold::pointer || label.hold == Hold::unknown ||
                (label.hold == Hold::link && typing_.view(target).role == Role::node) ||
                (label.is_no_pointer() && label.hold != Hold::stale && label.path != 0)) &&
               !evidence_.is_claimed(target);
    }

    bool leads_to_question(Edge edge) const {
        const Node target = snapshot_.references.target[edge];
        return is_open_question(edge) ||
               (typing_.labels[edge].owns() && target < matters_.size() && matters_[target]);
    }

    // Most objects of a large heap hold no raw pointer, not even through their containers. No code is read
    // for them.
    void find_blocks_that_matter() {
        constexpr int deepest_owner = 4;
        const References& references = snapshot_.references;
        matters_ = Bits(snapshot_.block_count());
        run_on_ranges(matters_.size(), [&](Node begin, Node end) {
            matters_.assign(begin, end, [&](Node block) {
                Edge edge = references.first[block];
                while (edge < references.first[block + 1] && !is_open_question(edge)) edge++;
                return edge < references.first[block + 1];
            });
        });
        bool has_grown = matters_.count() > 0;
        for (int pass = 0; pass < deepest_owner && std::exchange(has_grown, false); pass++) {
            for (Edge edge = 0, block = 0; edge < references.first[snapshot_.block_count()]; edge++) {
                const Node target = references.target[edge];
                if (target >= matters_.size() || !matters_[target] || !typing_.labels[edge].owns()) continue;
                while (references.first[block + 1] <= edge) block++;
                if (!matters_[block]) matters_[block] = has_grown = true;
            }
        }
    }

    // A lone pointer, or an array of them, has no destructor that could tell anything.
    Destruction around_whole(TypeId type) {
        while (types_[type].kind == Type::Kind::array) type = types_[type].target;
        return {types_[type].fields.empty() ? Destruction::Kind::unknown : Destruction::Kind::implicit};
    }

    void examine_pending_parts() {
        while (!pending_parts_.empty()) {
            const auto [block, around] = pending_parts_.back();
            pending_parts_.pop_back();
            examine_block(block, around);
        }
    }

    void examine_block(Node block, const Destruction& around) {
        const View& view = typing_.view(block);
        if (is_examined_[block] || view.type == no_type) return;
        is_examined_[block] = true;
        const Position start = walk_.position_in(block, view.offset);
        const bool repeats = view.role == Role::array || view.role == Role::buffer;
        repeats ? examine_elements(start, view.type, UINT64_MAX, around) : examine(start, view.type, around);
    }

    void examine_elements(Position first, TypeId element, uint64_t end, const Destruction& around) {
        const uint64_t stride = types_[element].size, begin = first.offset;
        if (stride < sizeof(void*)) return examine_words(first, end, around);
        const Pointers& pointers = first.pointers;
        for (uint32_t index = pointers.first_from(begin);
             index < pointers.size() && pointers.offset(index) < end;) {
            first.offset = pointers.offset(index) - (pointers.offset(index) - begin) % stride;
            examine(first, element, around);
            while (index < pointers.size() && pointers.offset(index) < first.offset + stride) index++;
        }
    }

    bool has_question(const Position& position, uint64_t end) const {
        const Pointers& pointers = position.pointers;
        for (uint32_t index = pointers.first_from(position.offset);
             index < pointers.size() && pointers.offset(index) < end; index++) {
            if (leads_to_question(pointers.edge(index))) return true;
        }
        return false;
    }

    void examine(const Position& position, TypeId id, Destruction around, int depth = 0) {
        constexpr int deepest = 64;
        const Type& type = types_[id];
        const uint64_t end = position.offset + type.size;
        if (depth > deepest || !has_question(position, end)) return;
        if (type.kind == Type::Kind::array) return examine_elements(position, type.target, end, around);
        // A variable that is a reference is often all that keeps a singleton.
        if (is_reference(type) && (depth > 0 || position.block != none)) return note_borrows(position, end);
        if (type.fields.empty()) return examine_words(position, end, around);

        if (!type.library) {
            around.holder = id;
            around.is_element = false;
        }
        if (around.kind != Destruction::Kind::read) around = within(position, id, around);
        if (around.kind == Destruction::Kind::read) return examine_words(position, end, around);
        // Which member of a union is in use is unknown.
        if (type.kind == Type::Kind::alternatives) {
            around.is_librarys_field = around.may_be_absent = true;
            if (!is_optional(type)) return examine_words(position, end, around);
        }
        for (const Field& field : type.fields) {
            Position inner = position;
            inner.offset += field.offset;
            if (field.kind != Field::Kind::virtual_base && field.bits == 0)
                examine(inner, field.type, around, depth + 1);
        }
    }

    // Only one alternative can have pointers.
    bool is_optional(const Type& alternatives) {
        return std::ranges::count_if(alternatives.fields, [this](const Field& field) {
                   const Type& type = types_[field.type];
                   return type.kind != Type::Kind::scalar &&
                          (type.kind != Type::Kind::record || !type.fields.empty());
               }) == 1;
    }

    Destruction within(const Position& position, TypeId id, Destruction around) {
        const Releases& releases = types_.releases_of(id);
        if (releases.source == Releases::Source::code) {
            walk_.run(releases, position, around.may_be_absent);
            if (!releases.values[0].is_lost) {
                around.kind = Destruction::Kind::read;
                around.function = &releases;
                around.is_librarys_field = false;
                return around;
            }
        }
        if (releases.source == Releases::Source::implicit) return around;
        if (types_[id].library) {
            around.is_librarys_field = true;
        } else {
            around.kind = Destruction::Kind::unknown;
        }
        return around;
    }

    // The nodes of a list or tree are often freed by a loop elsewhere, so a pointer to another object of the
    // holder's type stays unknown. So does one to untyped memory, if no destructor was written that could
    // have freed it.
    bool says_borrow(const Destruction& around, Node target) const {
        const View& view = typing_.view(target);
        if (around.kind == Destruction::Kind::unknown || around.is_librarys_field) return false;
        if (view.role == Role::object && view.type == around.holder) return false;
        return around.kind == Destruction::Kind::read || around.is_element || view.role == Role::object ||
               view.is_part();
    }

    void note_borrows(const Position& position, uint64_t end) {
        const Pointers& pointers = position.pointers;
        for (uint32_t index = pointers.first_from(position.offset);
             index < pointers.size() && pointers.offset(index) < end; index++)
            evidence_.note(pointers.edge(index), EdgeRule::left_alone, nullptr);
    }

    void examine_words(const Position& position, uint64_t end, const Destruction& around) {
        const Pointers& pointers = position.pointers;
        for (uint32_t index = pointers.first_from(position.offset);
             index < pointers.size() && pointers.offset(index) < end; index++) {
            const Edge edge = pointers.edge(index);
            const Node target = snapshot_.references.target[edge];
            const Label label = typing_.labels[edge];
            if (label.hold == Hold::pointer && says_borrow(around, target)) {
                around.is_element ? evidence_.note(edge, EdgeRule::unreleased_element, nullptr)
                                  : evidence_.note(edge, EdgeRule::left_alone, around.function);
            } else if (label.hold == Hold::owner && typing_.view(target).is_part() && matters_[target]) {
                pending_parts_.emplace_back(target,
                                            Destruction{around.kind, around.function, around.holder, true});
            }
        }
    }

    const LinkedSnapshot& snapshot_;
    const Typing& typing_;
    Types& types_;
    Evidence evidence_;
    ReleaseWalk walk_;
    Bits matters_, is_examined_;  // by block
    std::vector<std::pair<Node, Destruction>> pending_parts_;
};

}  // namespace

Bits weigh_destructors(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                       std::span<const Variable> variables, const Bits& is_claimed, Reasons& reasons) {
    show_progress("Reading destructors");
    return Examination(snapshot, typing, types, is_claimed, reasons).run(variables);
}

}  // namespace mi
