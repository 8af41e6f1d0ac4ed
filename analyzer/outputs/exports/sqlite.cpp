// docs/exports.md describes the tables. Names are bound as values, never spliced into SQL.
#include <sqlite3.h>

#include <variant>

#include "heap/values/expressions.h"
#include "heap/values/scalars.h"
#include "heap/values/value_text.h"
#include "outputs/exports/formats.h"
#include "outputs/exports/sqlite_file.h"
#include "questions/history/ages.h"
#include "questions/top/holders.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

// The file is a draft until it is whole, so it needs no journal.
constexpr const char* schema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;
CREATE TABLE objects(id INTEGER PRIMARY KEY, address INTEGER, size INTEGER, used INTEGER, retained INTEGER,
                     type INTEGER, stack INTEGER, holder INTEGER, leaked INTEGER, age INTEGER, least_age INTEGER);
CREATE TABLE declared(id INTEGER PRIMARY KEY, kind TEXT, tier TEXT, piece_of INTEGER);
CREATE TABLE processes(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE mappings(id INTEGER PRIMARY KEY, address INTEGER, length INTEGER, resident INTEGER, retained INTEGER,
                      stack INTEGER, holder INTEGER);
CREATE TABLE roots(id INTEGER PRIMARY KEY, name TEXT, retained INTEGER, field_of INTEGER);
CREATE TABLE refs(source INTEGER, target INTEGER, via TEXT, target_offset INTEGER, counts INTEGER);
CREATE TABLE dominators(id INTEGER PRIMARY KEY, dominator INTEGER);
CREATE TABLE types(id INTEGER PRIMARY KEY, name TEXT, typed INTEGER);
CREATE TABLE fields(object INTEGER, element INTEGER, name TEXT, value);
CREATE TABLE holders(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE stacks(id INTEGER PRIMARY KEY, caller INTEGER, site TEXT);
CREATE TABLE frames(stack INTEGER, depth INTEGER, function TEXT, location TEXT, module TEXT, PRIMARY KEY (stack, depth));
)";
constexpr const char* indexes = R"(
CREATE INDEX refs_by_source ON refs(source);
CREATE INDEX refs_by_target ON refs(target);
CREATE INDEX dominated ON dominators(dominator);
COMMIT;
)";

using Cell = std::variant<std::nullptr_t, uint64_t, double, std::string>;

Cell id_or_null(uint32_t id, uint32_t absent = none) { return id == absent ? Cell() : Cell(uint64_t{id}); }

class Database {
public:
    explicit Database(int descriptor) {
        sqlite3* opened = nullptr;
        const int status = open_database_in(descriptor, &opened);
        handle_.reset(opened);
        check(status);
    }

    void execute(const char* statements) {
        check(sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr));
    }

    void insert(std::string_view table, std::initializer_list<Cell> values) {
        Statement& statement = inserts_.try_emplace(table, nullptr, &sqlite3_finalize).first->second;
        if (!statement) {
            sqlite3_stmt* prepared = nullptr;
            const std::string text = fmt::format("INSERT INTO {} VALUES ({})", table,
                                                 joined(std::vector<std::string>(values.size(), "?"), ","));
            check(sqlite3_prepare_v2(handle_.get(), text.c_str(), -1, &prepared, nullptr));
            statement.reset(prepared);
        }
        int column = 0;
        for (const Cell& value : values) {
            const auto* number = std::get_if<uint64_t>(&value);
            const auto* text = std::get_if<std::string>(&value);
            const auto* real = std::get_if<double>(&value);
            column++;
            check(number != nullptr
                      ? sqlite3_bind_int64(statement.get(), column, static_cast<int64_t>(*number))
                  : real != nullptr ? sqlite3_bind_double(statement.get(), column, *real)
                  : text != nullptr ? sqlite3_bind_text(statement.get(), column, printable(*text).c_str(), -1,
                                                        SQLITE_TRANSIENT)
                                    : sqlite3_bind_null(statement.get(), column));
        }
        sqlite3_step(statement.get());
        check(sqlite3_reset(statement.get()));
    }

private:
    using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

    void check(int status) const {
        if (status != SQLITE_OK) throw Error("cannot write the database: {}", sqlite3_errmsg(handle_.get()));
    }

    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, &sqlite3_close};
    std::map<std::string_view, Statement> inserts_;
};

void add_node(Heap& heap, Names& names, Node node, Database& database) {
    const Objects& objects = heap.snapshot().objects;
    const uint64_t id = node, retained = heap.retained_sizes()[node];
    database.insert("dominators", {id, id_or_null(heap.dominators().parent[node])});
    if (heap.is_root(node))
        return database.insert("roots",
                               {id, names.root_name(node), retained, id_or_null(heap.root(node).whole)});
    if (heap.snapshot().is_joined())
        database.insert("processes", {id, heap.snapshot().processes[heap.process_of(node)].title()});
    if (const Declaration* declaration = heap.declaration(node))
        database.insert("declared", {id, category_words[names.category_of(node)], names.tier_of(node),
                                     id_or_null(declaration->host)});
    const Cell stack = id_or_null(objects.stack[node], 0), holder = id_or_null(heap.holders().of[node]);
    if (heap.is_mapping(node)) {
        return database.insert("mappings", {id, own_address(objects.address[node]), objects.size[node],
                                            heap.snapshot().mapping(node).resident, retained, stack, holder});
    }
    const std::optional<Age> age = age_of(heap.snapshot(), node);
    database.insert("objects",
                    {id, own_address(objects.address[node]), objects.size[node], heap.used_bytes(node),
                     retained, uint64_t{names.kind_of(node)}, stack, holder, uint64_t{!heap.is_live(node)},
                     age ? Cell(age->most) : Cell(), age ? Cell(age->least) : Cell()});
}

void add_stacks(Heap& heap, Sites& sites, Database& database) {
    for (StackId stack = 1; stack < heap.snapshot().frames.size(); stack++) {
        database.insert("stacks", {uint64_t{stack}, id_or_null(heap.snapshot().frames[stack].caller, 0),
                                   sites.site(sites.site_of(stack)).text()});
        uint64_t depth = 0;
        for (const CallFrame& frame : sites.frames_of(stack))
            database.insert("frames",
                            {uint64_t{stack}, depth++, frame.function, frame.location, frame.module});
    }
}

// Numbers stay numbers, and a string has no quotes. What the snapshot lacks is NULL.
Cell cell_of(Values& values, Value wrapped) {
    constexpr size_t longest = 4096;
    const Value value = values.unwrapped(wrapped).value_or(Value{});
    if (value.type == no_type) return {};
    if (const auto characters = characters_of(values, value, longest))
        return characters->start + (characters->is_whole ? "" : "…");
    if (values.type_of(value).kind != Type::Kind::scalar) return brief_text(values, value, longest);
    const Scalar scalar = read_scalar(values, value);
    if (const auto* number = std::get_if<int64_t>(&scalar)) return static_cast<uint64_t>(*number);
    if (const auto* number = std::get_if<uint64_t>(&scalar); number != nullptr && *number <= INT64_MAX)
        return *number;
    if (const auto* number = std::get_if<float>(&scalar)) return double{*number};
    if (const auto* number = std::get_if<double>(&scalar)) return *number;
    return std::holds_alternative<std::monostate>(scalar) ? Cell() : text_of(scalar);
}

void add_field(Values& values, const Bits& nodes, const std::string& field, Database& database) {
    bool is_found = false;
    nodes.for_each(values.heap().block_count(), [&](Node block) {
        uint64_t element = 0;
        const auto add = [&](const Item& item) {
            for (const Item& found : find_within(values, item, field)) {
                database.insert("fields", {uint64_t{block}, element, field, cell_of(values, found.value)});
                is_found = true;
            }
            element++;
            return true;
        };
        const View& view = values.heap().typing().view(block);
        if (const auto item = values.item_in(block)) {
            add(*item);
        } else if (view.key != no_type || !values.type_of({view.type}).fields.empty()) {
            if (const auto elements = values.elements_in(block)) values.for_items(*elements, add);
        }
    });
    if (!is_found)
        throw Error("none of these objects has a field {}; `mi show` lists an object's fields", field);
}

}  // namespace

void write_sqlite(Heap& heap, Names& names, const Bits& nodes, std::span<const std::string> fields,
                  int descriptor) {
    Database database(descriptor);
    database.execute(schema);
    for (const std::string& field : fields)
        add_field(names.required_values("--field"), nodes, field, database);
    std::map<KindId, bool> kinds;
    Bits holders(heap.holders().roots.size());
    for (const Node node : members_of(nodes)) {
        add_node(heap, names, node, database);
        if (heap.is_block(node)) kinds.try_emplace(names.kind_of(node), names.is_typed(node));
        if (heap.is_live(node) && !heap.is_root(node)) holders[heap.holders().of[node]] = true;
        heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
            if (!nodes[target]) return;
            database.insert("refs", {uint64_t{node}, uint64_t{target}, names.via(node, edge),
                                     heap.references().into[edge], uint64_t{heap.graph().counts(edge)}});
        });
    }
    for (const auto& [kind, typed] : kinds)
        database.insert("types", {uint64_t{kind}, names.kind_name(kind), uint64_t{typed}});
    for (const uint32_t holder : members_of(holders))
        database.insert("holders", {uint64_t{holder}, holder_name(heap, names, holder)});
    add_stacks(heap, names.sites(), database);
    database.execute(indexes);
}

}  // namespace mi
