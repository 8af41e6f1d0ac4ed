#include "heap/selectors.h"

#include <set>

#include "support/error.h"
#include "support/text.h"
#include "symbols/source_names.h"

namespace mi {
namespace {

std::optional<uint64_t> address_in(std::string_view selector) {
    const bool prefixed = selector.starts_with("0x") || selector.starts_with("0X");
    return prefixed ? parse_number(selector.substr(2), 16) : std::nullopt;
}

// One selector of the form PREFIX:NAME.
class NameSelector {
public:
    NameSelector(Heap& heap, Names& names, const std::string& selector, Bits& selection)
        : heap_(heap),
          names_(names),
          selection_(selection),
          prefix_(selector.substr(0, selector.find(':') + 1)),
          pattern_(tidy_name(selector.substr(prefix_.size()))) {
        // Few keyboards have the ellipsis.
        if (prefix_ == "root:") {
            for (const char* typed : {"[]", "[...]"}) replace_all(pattern_, typed, any_element);
        }
    }

    void select() {
        if (prefix_ == "root:") select_roots();
        if (prefix_ == "type:") select_types();
        if (prefix_ == "module:") select_modules();
        if (prefix_ == "site:") select_sites();
        if (!matched_) throw Error("nothing matches {}{}{}", prefix_, pattern_, advice());
    }

private:
    bool matches(const std::string& name) {
        const bool found =
            matches_pattern(pattern_, name) || (name.find('<') != std::string::npos &&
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
        if (!matched_) matched_ = is_idle_variable();
    }

    bool has_field(TypeId type, std::string_view path, int depth) {
        constexpr int deepest = 32;
        const std::string_view name = path.substr(0, path.find('.'));
        return depth < deepest && std::ranges::any_of(heap_.types()[type].fields, [&](const Field& field) {
                   if (field.kind != Field::Kind::member || field.name.empty())
                       return has_field(field.type, path, depth + 1);
                   return field.name == name &&
                          (name == path || has_field(field.type, path.substr(name.size() + 1), depth + 1));
               });
    }

    // A variable or field that points at no object is no node, but asking about it is no mistake.
    bool is_idle_variable() {
        const std::string variable = pattern_.substr(0, pattern_.find('.'));
        for (ModuleId module = 0; module < heap_.snapshot().modules.size(); module++) {
            for (const auto kind : {Symbol::Kind::variable, Symbol::Kind::thread_local_variable}) {
                for (const Symbol& symbol : heap_.symbolizer().symbols(module, kind).all()) {
                    if (source_name(symbol.name) != variable) continue;
                    const bool is_thread_local = kind == Symbol::Kind::thread_local_variable;
                    if (variable == pattern_ ||
                        has_field(heap_.types().of_variable({module, symbol.start}, is_thread_local),
                                  pattern_.substr(variable.size() + 1), 0))
                        return true;
                }
            }
        }
        return false;
    }

    void select_types() {
        // Otherwise type:*Account* would take in the untyped blocks from Account's constructor.
        const bool wants_untyped =
            pattern_.starts_with("block from ") || pattern_.starts_with("mapping from ");
        std::set<std::string> aliased;
        for (const View& view : heap_.typing().views) {
            if (view.role == View::Role::object && heap_.types()[view.type].alias == pattern_)
                aliased.insert(view.name);
        }
        select_objects(
            [&](Node node) { return wants_untyped || names_.is_typed(node) ? names_.kind_of(node) + 1 : 0; },
            [&](size_t key) {
                if (key == 0) return false;
                const std::string& name = names_.kind_name(key - 1);
                return matches(name) || name == pattern_ + "[]" || aliased.contains(name);
            });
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
        for (const StackId stack : snapshot.objects.stack.span()) in_use[stack] = true;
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
    std::string prefix_;
    std::string pattern_;
    NameTable others_;
    bool matched_ = false;
};

}  // namespace

void check_selector(const std::string& selector) {
    for (const std::string_view prefix : {"root:", "type:", "module:", "site:"}) {
        if (selector.starts_with(prefix) && selector != prefix) return;
    }
    if (address_in(selector)) return;
    throw Error("'{}' is no selector; write 0xADDRESS, root:NAME, type:NAME, module:NAME or site:FUNCTION",
                selector);
}

Bits select_nodes(Heap& heap, Names& names, const std::vector<std::string>& selectors) {
    Bits selection(heap.node_count());
    for (const std::string& selector : selectors) {
        check_selector(selector);
        if (const auto address = address_in(selector)) {
            const auto object = heap.snapshot().object_at(*address);
            if (!object)
                throw Error("no object holds the address {}; `mi top FILE --by object` lists some", selector);
            selection[*object] = true;
        } else {
            NameSelector(heap, names, selector, selection).select();
        }
    }
    return selection;
}

}  // namespace mi
