#include "heap/values/expressions.h"

#include "heap/values/value_text.h"
#include "snapshot/memory_image.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

constexpr int most_hidden_steps = 16;
constexpr size_t missing = std::string_view::npos;

bool stands_for_all(std::string_view subscript) {
    return subscript.empty() || subscript == "…" || subscript == "..." || subscript == "*";
}

// `path` starts with the opening one.
size_t closing_bracket(std::string_view path) {
    bool is_quoted = false;
    for (size_t at = 0, depth = 0; at < path.size(); at++) {
        if (path[at] == '\\') {
            at++;
        } else if (!is_quoted && path[at] == '\'' && path.substr(at + 1).find('\'') == 1) {
            at += 2;
        } else if (path[at] == '"') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && path[at] == '[') {
            depth++;
        } else if (!is_quoted && path[at] == ']' && --depth == 0) {
            return at;
        }
    }
    return missing;
}

// A name may have dots and brackets in its template's arguments.
size_t end_of_name(std::string_view path) {
    size_t at = 0;
    for (int depth = 0; at < path.size() && (depth > 0 || (path[at] != '.' && path[at] != '[')); at++)
        depth += path[at] == '<' || path[at] == '(' ? 1 : path[at] == '>' || path[at] == ')' ? -1 : 0;
    return at;
}

void add_global(Values& values, ModuleId module, const Symbol& symbol, std::vector<Item>& found) {
    Heap& heap = values.heap();
    const bool is_local = symbol.kind == Symbol::Kind::thread_local_variable;
    const TypeId type = heap.types().of_variable({module, symbol.start}, is_local);
    Node root = heap.first_root();
    while (root < heap.node_count() && heap.root(root).symbol != &symbol) root++;
    for (ThreadId thread = 0; type != no_type && thread < (is_local ? heap.snapshot().threads.size() : 1);
         thread++) {
        const RootSource source{is_local ? RootSource::Kind::tls : RootSource::Kind::global, module, thread};
        if (const auto origin = heap.image()->origin_of(source))
            found.push_back({{type, *origin + symbol.start, root < heap.node_count() ? root : none}});
    }
}

// Only those that lie whole in their frame.
void add_locals(Values& values, std::string_view name, std::vector<Item>& found) {
    Heap& heap = values.heap();
    for (const Node root : heap.roots()) {
        if (heap.root(root).kind != Root::Kind::thread) continue;
        const ThreadId thread = heap.root(root).owner;
        const auto origin = heap.image()->origin_of({RootSource::Kind::stack, 0, thread});
        for (const Local& local : heap.types().locals_of(thread)) {
            if (origin && local.name == name && local.pieces.size() == 1 && !local.pieces[0].in_register &&
                local.pieces[0].offset == 0 && local.pieces[0].size >= heap.types()[local.type].size)
                found.push_back({{local.type, *origin + local.pieces[0].from, root}});
        }
    }
}

std::vector<Item> variables_named(Values& values, std::string_view name) {
    Heap& heap = values.heap();
    const Snapshot& snapshot = heap.snapshot();
    std::vector<Item> found;
    if (name.find("::") != missing) add_locals(values, name, found);
    const size_t slash = snapshot.is_joined() ? name.find('/') : missing;
    const std::string_view plain = name.substr(slash + 1), last = plain.substr(plain.find_last_of(": ") + 1);
    for (ModuleId module = 0; module < snapshot.modules.size(); module++) {
        if (slash != missing &&
            snapshot.processes[snapshot.process_with_module(module)].title() != name.substr(0, slash))
            continue;
        for (const auto kind : {Symbol::Kind::variable, Symbol::Kind::thread_local_variable}) {
            for (const Symbol& symbol : heap.symbolizer().symbols(module, kind).all()) {
                // Demangling each would be slow.
                const bool may_match = last.ends_with('>') || symbol.name.find(last) != missing;
                if (may_match && source_name(symbol.name) == plain) add_global(values, module, symbol, found);
            }
        }
    }
    return found;
}

// What a path passes without naming it: a pointer, a library's enum, or a variant's only field.
std::vector<Value> hidden_within(Values& values, Value value) {
    if (const auto target = values.target_of(value)) return {*target};
    std::vector<Value> parts;
    if (!values.library_type(value.type).handles.empty()) return parts;
    const std::vector<NamedValue> members = values.members_of(value);
    for (const NamedValue& member : members) {
        if (!member.is_in_paths || (members.size() == 1 && member.name == "0")) parts.push_back(member.value);
    }
    return parts;
}

std::optional<Value> field_of(Values& values, Value wrapped, std::string_view name, int depth) {
    const auto value = values.unwrapped(wrapped);
    if (!value || depth > most_hidden_steps) return std::nullopt;
    if (!values.address_in(*value)) {
        for (const NamedValue& member : values.members_of(*value)) {
            if (member.name == name) return member.value;
        }
    }
    for (const Value part : hidden_within(values, *value)) {
        if (const auto found = field_of(values, part, name, depth + 1)) return found;
    }
    return std::nullopt;
}

std::optional<Elements> elements_within(Values& values, Value wrapped, int depth) {
    const auto value = values.unwrapped(wrapped);
    if (!value || depth > most_hidden_steps) return std::nullopt;
    if (auto elements = values.elements_of(*value)) return elements;
    if (auto elements = values.elements_at(values.address_in(*value).value_or(0))) return elements;
    for (const Value part : hidden_within(values, *value)) {
        if (auto elements = elements_within(values, part, depth + 1)) return elements;
    }
    return std::nullopt;
}

// A shell takes the quotes away, unless the whole selector is quoted.
bool is_key(Values& values, Value key, const std::string& subscript) {
    constexpr size_t longest_key = 1 << 16;
    const std::string text =
        brief_text(values, key, subscript.find("…") != missing ? usual_text_length : longest_key);
    return matches_pattern(subscript, text) || matches_pattern('"' + subscript + '"', text);
}

void add_elements(Values& values, Value container, const std::string& subscript, std::vector<Item>& found) {
    const auto elements = elements_within(values, container, 0);
    if (!elements) return;
    const bool wants_all = stands_for_all(subscript);
    const auto index = elements->lookup == Handle::Lookup::position ? parse_number(subscript) : std::nullopt;
    const size_t before = found.size();
    values.for_items(
        *elements,
        [&](const Item& item) {
            if (wants_all || (item.key ? is_key(values, *item.key, subscript) : index && item.index == index))
                found.push_back(item);
            return wants_all || item.key;
        },
        index.value_or(0));
    // A key may itself have a star.
    const auto is_exact = [&](const Item& item) {
        return item.key && key_text(values, *item.key) == subscript;
    };
    const auto first = found.begin() + static_cast<ptrdiff_t>(before);
    if (!wants_all && std::any_of(first, found.end(), is_exact))
        found.erase(std::remove_if(first, found.end(), std::not_fn(is_exact)), found.end());
}

std::vector<Item> follow(Values& values, std::vector<Item> items, std::string_view path) {
    while (!path.empty()) {
        std::vector<Item> next;
        if (path.starts_with('[')) {
            const size_t end = closing_bracket(path);
            if (end == missing) throw Error("a bracket or quote is not closed in {}", path);
            const std::string subscript(path.substr(1, end - 1));
            for (const Item& item : items) add_elements(values, item.value, subscript, next);
            path.remove_prefix(end + 1);
        } else {
            if (path.starts_with('.')) path.remove_prefix(1);
            const std::string_view name = path.substr(0, std::max<size_t>(end_of_name(path), 1));
            for (const Item& item : items) {
                const auto field = field_of(values, item.value, name, 0);
                if (field || (name == "key" && item.key)) next.push_back({field ? *field : *item.key});
            }
            path.remove_prefix(name.size());
        }
        items = std::move(next);
    }
    return items;
}

}  // namespace

bool has_subscript(std::string_view path) {
    for (size_t at = end_of_name(path); (at = path.find('[', at)) != missing; at++) {
        if (!stands_for_all(path.substr(at + 1, path.find(']', at) - at - 1))) return true;
    }
    return false;
}

std::vector<Item> find_values(Values& values, std::string_view path) {
    const size_t end = end_of_name(path);
    return follow(values, variables_named(values, path.substr(0, end)), path.substr(end));
}

std::vector<Item> find_within(Values& values, const Item& item, std::string_view path) {
    return follow(values, {item}, path);
}

}  // namespace mi
