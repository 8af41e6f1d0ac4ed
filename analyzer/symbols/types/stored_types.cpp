// The facts of a Types as the records of a symbolized snapshot; see docs/snapshot-format.md.
#include "support/error.h"
#include "symbols/types/dwarf_types.h"
#include "symbols/types/stored_releases.h"
#include "symbols/types/types.h"

namespace mi {
namespace {

template <class Enum>
Enum choice_in(const Record& record, Enum last, const char* attribute = "kind") {
    return static_cast<Enum>(record.number(attribute, static_cast<uint64_t>(last) + 1));
}

// A record's numbers stay below the largest, which an enumerator may have.
void set_wide(Record& record, uint64_t value) {
    record.set("high", value >> 32).set("low", value & UINT32_MAX);
}
uint64_t wide_in(const Record& record) { return record.number("high") << 32 | record.number("low"); }

// A type that holds itself by value would be endless.
void check_nesting(const std::deque<Type>& types) {
    std::vector<int> height(types.size());
    for (bool changed = true; std::exchange(changed, false);) {
        for (TypeId id = types.size(); id-- > 0;) {
            const auto raise_above = [&](TypeId part) {
                if (height[part] < height[id]) return;
                if (height[part] > deepest_nesting)
                    throw Error("damaged: the type {:.60} contains itself", types[id].name);
                height[id] = height[part] + 1;
                changed = true;
            };
            if (types[id].kind == Type::Kind::array) raise_above(types[id].target);
            for (const Field& field : types[id].fields) raise_above(field.type);
        }
    }
}

}  // namespace

void Types::store(std::vector<Record>& records) {
    const auto add = [&records](const char* name) -> Record& { return records.emplace_back(Record{name}); };
    for (const TypeRequest request : std::exchange(postponed_, {})) ask(request);
    // This reads what each type holds by value, which adds types. What no pointer was followed to is left
    // out.
    for (TypeId id = 1; id < facts_.types.size(); id++) {
        const Type& type = facts_.types[id].kind == Type::Kind::pointer ? facts_.types[id] : (*this)[id];
        add("type")
            .set("kind", static_cast<uint64_t>(type.kind))
            .set("name", type.name)
            .set("alias", type.alias)
            .set("size", type.size)
            .set("alignment", type.stated_alignment)
            .set("library", type.library ? 1 : 0)
            .set("type", type.target)
            .set("encoding", static_cast<uint64_t>(type.encoding));
        for (const auto& [name, value] : type.enumerators)
            set_wide(add("enumerator").set("name", name), value);
        for (const Field& field : type.fields) {
            Record& record = add("field")
                                 .set("kind", static_cast<uint64_t>(field.kind))
                                 .set("name", field.name)
                                 .set("type", field.type)
                                 .set("at", field.offset)
                                 .set("bits", field.bits)
                                 .set("bit", field.first_bit)
                                 .set("alignment", field.stated_alignment)
                                 .set("choice", static_cast<uint64_t>(field.choice));
            set_wide(record, field.tag);
        }
        for (const TypeId argument : type.arguments) add("argument").set("type", argument);
    }
    for (const auto& [key, type] : facts_.variables) {
        add("variable")
            .set("m", std::get<0>(key))
            .set("at", std::get<1>(key))
            .set("tls", std::get<2>(key) ? 1 : 0)
            .set("type", type);
    }
    for (const auto& [id, type] : facts_.classes) add("vtable").set("class", id).set("type", type);
    for (const auto& [id, size] : facts_.class_sizes) {
        if (size != 0) add("vtable").set("class", id).set("size", size);
    }
    for (const auto& [place, made] : facts_.allocations) {
        if (made.type == no_type && made.kind != Allocation::Kind::text && !made.passes_on &&
            made.callee == Allocation::Callee::other && made.constant_size == 0)
            continue;
        add("allocation")
            .set("m", place.first)
            .set("at", place.second)
            .set("kind", static_cast<uint64_t>(made.kind))
            .set("type", made.type)
            .set("passes", made.passes_on ? 1 : 0)
            .set("callee", static_cast<uint64_t>(made.callee))
            .set("size", made.constant_size);
    }
    for (const auto& [thread, locals] : facts_.locals) {
        for (const Local& local : locals) {
            add("local").set("thread", thread).set("name", local.name).set("type", local.type);
            for (const Local::Piece& piece : local.pieces) {
                add("piece")
                    .set("at", piece.offset)
                    .set("size", piece.size)
                    .set("register", piece.in_register ? 1 : 0)
                    .set("from", piece.from);
            }
        }
    }
    for (const auto& [type, sizes] : facts_.extensions) {
        for (const uint64_t size : sizes) add("extension").set("type", type).set("size", size);
    }
    store_releases(facts_, records);
}

void Types::load_stored(const Snapshot& snapshot) {
    const uint64_t type_count = 1 + std::ranges::count(snapshot.names, "type", &Record::name);
    Local* local = nullptr;
    ReleasesLoader releases(facts_);
    snapshot.read_names([&](const Record& record) {
        const auto id = static_cast<TypeId>(record.number("type", type_count));
        const auto module = [&] {
            return static_cast<ModuleId>(record.number("m", snapshot.modules.size()));
        };
        const auto small = [&](const char* name) {
            return static_cast<uint32_t>(record.number(name, UINT32_MAX));
        };
        if (record.name == "type") {
            facts_.types.push_back({choice_in(record, Type::Kind::alternatives),
                                    record.text("name"),
                                    record.text("alias"),
                                    record.number("size"),
                                    small("alignment"),
                                    record.number("library") != 0,
                                    id,
                                    {},
                                    {},
                                    choice_in(record, Type::Encoding::floating, "encoding")});
        } else if (record.name == "enumerator") {
            facts_.types.back().enumerators.push_back({record.text("name"), wide_in(record)});
        } else if (record.name == "field") {
            facts_.types.back().fields.push_back(
                {record.text("name"), id, record.number("at"), small("bits"), small("bit"),
                 choice_in(record, Field::Kind::virtual_base), small("alignment"),
                 choice_in(record, Field::Choice::otherwise, "choice"), wide_in(record)});
        } else if (record.name == "argument") {
            facts_.types.back().arguments.push_back(id);
        } else if (record.name == "variable") {
            facts_.variables[{module(), record.number("at"), record.number("tls") != 0}] = id;
        } else if (record.name == "vtable") {
            facts_.classes[small("class")] = id;
            facts_.class_sizes[small("class")] = record.number("size");
        } else if (record.name == "allocation") {
            facts_.allocations[{module(), record.number("at")}] = {
                choice_in(record, Allocation::Kind::text), id, record.number("passes") != 0,
                static_cast<Allocation::Callee>(record.number("callee", 3)), small("size")};
        } else if (record.name == "local") {
            local = &facts_.locals[small("thread")].emplace_back(Local{record.text("name"), id, {}});
        } else if (record.name == "piece" && local != nullptr) {
            local->pieces.push_back({record.number("at"), record.number("size"),
                                     record.number("register") != 0, record.number("from", UINT64_MAX)});
        } else if (record.name == "extension") {
            facts_.extensions[id].push_back(record.number("size"));
        } else {
            releases.read(record, id);
        }
        if (&record != &snapshot.names.back()) return;
        check_nesting(facts_.types);
        releases.check();
    });
}

}  // namespace mi
