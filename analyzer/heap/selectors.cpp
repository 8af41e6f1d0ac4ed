#include "heap/selectors.h"

#include <set>

#include "graph/reachability.h"
#include "heap/holder_names.h"
#include "heap/idle_variables.h"
#include "heap/values/expressions.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

// "0x7f3a10008000@2" is an address in the second of several snapshots.
std::optional<uint64_t> address_in(std::string_view selector) {
    if (!selector.starts_with("0x") && !selector.starts_with("0X")) return std::nullopt;
    const size_t at = selector.find('@');
    const auto address = parse_number(selector.substr(2, at - 2), 16);
    if (!address || at == std::string_view::npos) return address;
    const uint64_t position = parse_number(selector.substr(at + 1)).value_or(0);
    return position > 0 && position <= most_processes ? std::optional(in_process(*address, position - 1))
                                                      : std::nullopt;
}

Node object_at(const Snapshot& snapshot, uint64_t address) {
    std::vector<std::string> meanings;
    std::optional<Node> found =
        snapshot.object_at(snapshot.is_joined() || process_of(address) > 0 ? address : own_address(address));
    for (uint32_t process_index = 0;
         address == own_address(address) && process_index < snapshot.processes.size(); process_index++) {
        const auto object = snapshot.object_at(in_process(address, process_index));
        if (!object) continue;
        found = object;
        meanings.push_back(hex_address(in_process(address, process_index)));
    }
    if (meanings.size() > 1)
        throw Error("several processes have that address; write {}", joined(meanings, " or "));
    if (!found)
        throw Error("no object holds the address {}; `mi top FILE --by object` lists some",
                    hex_address(address));
    return *found;
}

// One selector of the form PREFIX:NAME.
class NameSelector {
public:
    NameSelector(Heap& heap, Names& names, const std::string& selector, Bits& selection, Bits& dropped_edges)
        : heap_(heap),
          names_(names),
          selection_(selection),
          dropped_edges_(dropped_edges),
          prefix_(selector.substr(0, selector.find(':') + 1)),
          as_typed_(selector.substr(prefix_.size())),
          pattern_(tidy_name(as_typed_)) {
        // Few keyboards have the ellipsis.
        if (prefix_ == "root:") {
            for (const char* typed : {"[]", "[...]"}) replace_all(pattern_, typed, any_element);
            pattern_ = std::string(without_elements(pattern_));
        }
    }

    void select() {
        if (prefix_ == "module:" || prefix_ == "site:") heap_.snapshot().require_stacks(prefix_);
        if (prefix_ == "root:") select_roots();
        if (prefix_ == "type:") select_types();
        if (prefix_ == "module:") select_modules();
        if (prefix_ == "site:") select_sites();
        if (prefix_ == "kind:") select_categories();
        if (prefix_ == "tier:") select_tiers();
        if (!matched_ && heap_.has_declarations() && !std::exchange(ignores_scope_, true)) return select();
        if (!matched_) throw Error("nothing matches {}{}{}", prefix_, pattern_, advice());
    }

private:
    // "Inflater" for java.util.zip.Inflater, and "People.Boxed" or "Boxed" for People$Boxed.
    bool matches_without_scope(std::string name) const {
        std::string pattern = as_typed_;
        for (std::string* text : {&name, &pattern}) std::ranges::replace(*text, '$', '.');
        return matches_pattern(pattern, name) || matches_pattern("*." + pattern, name);
    }

    bool matches(const std::string& name) {
        if (ignores_scope_ && prefix_ != "site:" && prefix_ != "module:") return matches_without_scope(name);
        const bool found = matches_pattern(pattern_, name) || matches_pattern(as_typed_, name) ||
                           (name.find('<') != std::string::npos &&
                            matches_pattern(pattern_, without_template_arguments(name)));
        if (!found && !matched_) others_.id_of(name);
        return found;
    }

    void add(Node node) {
        selection_[node] = true;
        matched_ = true;
    }

    // `judge` is asked once for each key that an object has.
    template <class KeyOf, class Judge>
    void select_objects(KeyOf key_of, Judge judge) {
        std::vector<std::optional<bool>> verdicts;
        for (Node node = 0; node < heap_.first_root(); node++) {
            const size_t key = key_of(node);
            if (key >= verdicts.size()) verdicts.resize(key + 1);
            if (!verdicts[key]) verdicts[key] = judge(key);
            if (verdicts[key] == true) add(node);
        }
    }

    void select_roots() {
        for (Node node = heap_.first_root(); node < heap_.node_count(); node++) {
            const Root& root = heap_.root(node);
            const std::string plain = names_.plain_root_name(node);
            const bool by_tid = root.kind == Root::Kind::thread && plain.starts_with(pattern_ + " (");
            if (by_tid || matches(plain) || matches(names_.root_name(node))) add(node);
        }
        if (!matched_ && as_typed_.find(" + ") != std::string::npos) select_joint_holders();
        if (!matched_) matched_ = is_idle_variable(heap_, pattern_);
        if (!matched_ && (has_subscript(as_typed_) || heap_.image() != nullptr)) select_values();
    }

    void select_joint_holders() {
        for (uint32_t holder = 0; holder < heap_.holders().roots.size(); holder++) {
            if (root_count_of(heap_, holder) < 2 || !matches(holder_name(heap_, names_, holder))) continue;
            for (const Node root : roots_of(heap_, holder, SIZE_MAX)) add(root);
        }
    }

    void select_values() {
        Values& values = names_.required_values("a key or an index in a selector");
        for (const Item& item : find_values(values, as_typed_)) {
            matched_ = true;
            if (item.node != none) selection_[item.node] = true;
            for (const Value value : {item.value, item.key.value_or(Value{})}) {
                if (item.node != none || value.type == no_type) continue;
                for (const Edge edge : values.edges_in(value)) dropped_edges_[edge] = true;
            }
        }
        if (!matched_ && has_subscript(as_typed_))
            throw Error(
                "nothing matches root:{}; `mi show FILE root:VARIABLE` lists the first elements and their "
                "fields",
                as_typed_);
    }

    void select_types() {
        // Otherwise type:*Account* would take in the untyped blocks from Account's constructor.
        const std::string first_word = as_typed_.substr(0, as_typed_.find(' '));
        const bool wants_untyped = first_word == "block" || first_word == "mapping";
        std::set<std::string> aliased;
        for (const View& view : heap_.typing().views) {
            if (view.role == View::Role::object && view.type_alias == pattern_) aliased.insert(view.name);
            if (view.role == View::Role::array && view.name == pattern_ + "[]") aliased.insert(view.name);
        }
        select_objects(
            [&](Node node) { return wants_untyped || names_.is_typed(node) ? names_.kind_of(node) + 1 : 0; },
            [&](size_t key) {
                if (key == 0) return false;
                const std::string& name = names_.kind_name(key - 1);
                return matches(name) || aliased.contains(name) ||
                       (wants_untyped && Anchors::without_anchor(name) == as_typed_);
            });
    }

    void select_categories() {
        select_objects([&](Node node) { return heap_.is_block(node) ? names_.category_of(node) + 1 : 0; },
                       [&](size_t key) {
                           return key != 0 &&
                                  (matches(category_words[key - 1]) || category_names[key - 1] == pattern_);
                       });
    }

    void select_tiers() {
        NameTable tiers;
        select_objects(
            [&](Node node) { return tiers.id_of(names_.tier_of(node)); },
            [&](size_t key) { return !tiers.names()[key].empty() && matches(tiers.names()[key]); });
    }

    void select_modules() {
        select_objects([&](Node node) { return names_.site_of(node); },
                       [&](SiteId site) {
                           const std::string& module = names_.sites().site(site).module;
                           return module.starts_with(pattern_ + ".so") || matches(module);
                       });
    }

    bool is_in_function(Place place) {
        Symbolizer& symbolizer = heap_.symbolizer();
        bool found = symbolizer.place_name(place) == pattern_;
        for (const SourceFrame& frame : symbolizer.frames_at(place)) {
            found = found || (!frame.function.empty() && matches(frame.function));
        }
        for (const CallFrame& frame : names_.sites().frames_at(place)) {
            found = found || matches(frame.function) || frame.text() == pattern_;
        }
        return found;
    }

    void select_sites() {
        const Snapshot& snapshot = heap_.snapshot();
        Bits in_use(snapshot.frames.size());
        for (Node object = 0; object < heap_.first_root(); object++)
            in_use[snapshot.objects.stack[object]] = true;
        for (size_t id = in_use.size(); id-- > 1;) {
            if (in_use[id]) in_use[snapshot.frames[id].caller] = true;
        }
        std::map<std::pair<ModuleId, uint64_t>, bool> verdicts;
        Bits passes_through(snapshot.frames.size());
        for (size_t id = 1; id < in_use.size(); id++) {
            const StackFrame& frame = snapshot.frames[id];
            passes_through[id] = passes_through[frame.caller];
            if (!in_use[id] || passes_through[id] || frame.kind != StackFrame::Kind::code) continue;
            const auto [verdict, is_new] = verdicts.try_emplace({frame.place.module, frame.place.address});
            if (is_new) verdict->second = is_in_function(frame.place);
            passes_through[id] = verdict->second;
        }
        // A site may also be a stand-in, such as "(generated code)".
        Sites& sites = names_.sites();
        select_objects([&](Node node) { return snapshot.objects.stack[node]; },
                       [&](StackId stack) {
                           return passes_through[stack] ||
                                  sites.site(sites.site_of(stack)).function == pattern_;
                       });
    }

    std::string advice() const {
        std::vector<std::string> near = near_names(pattern_, others_.names());
        for (std::string& name : near) name = shell_quoted(fmt::format("{}{}", prefix_, name));
        if (!near.empty()) return "; did you mean " + joined(near, " or ") + "?";
        return "; `mi top FILE --by " + prefix_.substr(0, prefix_.size() - 1) + "` lists names";
    }

    Heap& heap_;
    Names& names_;
    Bits& selection_;
    Bits& dropped_edges_;  // the references in selected values
    std::string prefix_;
    std::string as_typed_;  // a name that was given through the hooks follows no language's rules
    std::string pattern_;
    NameTable others_;
    bool matched_ = false;
    bool ignores_scope_ = false;  // in a second try
};

// The targets of these edges are selected if nothing else holds them.
void add_targets(const Heap& heap, const Bits& edges, Selection& selection) {
    Bits ignored = heap.classified().ignored;
    edges.for_each(edges.size(), [&](Edge edge) { ignored[edge] = true; });
    Bits stays = selection.nodes;  // as marks, they stop the search
    mark_reachable(heap.all_references().ignoring(ignored), heap.entries(), stays);
    edges.for_each(edges.size(), [&](Edge edge) {
        const Node target = heap.references().target[edge];
        if (heap.graph().counts(edge)) (stays[target] ? selection.shared : selection.nodes)[target] = true;
    });
}

}  // namespace

Bits Selection::reached() const {
    Bits all = nodes;
    shared.for_each(shared.size(), [&](Node node) { all[node] = true; });
    return all;
}

bool is_selector(const std::string& word) {
    for (const std::string_view prefix : {"root:", "type:", "module:", "site:", "kind:", "tier:"}) {
        if (word.starts_with(prefix) && word != prefix) return true;
    }
    return address_in(word).has_value();
}

void check_selector(const std::string& selector) {
    if (is_selector(selector)) return;
    throw Error(
        "'{}' is no selector; write 0xADDRESS, root:NAME, type:NAME, module:NAME, site:FUNCTION, kind:KIND "
        "or tier:NAME",
        selector);
}

Selection select(Heap& heap, Names& names, const std::vector<std::string>& selectors) {
    Selection selection{Bits(heap.node_count()), Bits(heap.node_count())};
    Bits dropped_edges(heap.image() != nullptr ? heap.references().target.size() : 0);
    for (const std::string& selector : selectors) {
        check_selector(selector);
        if (const auto address = address_in(selector)) {
            selection.nodes[object_at(heap.snapshot(), *address)] = true;
        } else {
            NameSelector(heap, names, selector, selection.nodes, dropped_edges).select();
        }
    }
    if (dropped_edges.count() > 0) add_targets(heap, dropped_edges, selection);
    return selection;
}

}  // namespace mi
