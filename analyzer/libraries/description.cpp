#include "libraries/description.h"

#include <toml++/toml.h>

#include <cstring>
#include <fstream>

#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr size_t largest_file = 1 << 20;

std::string place_of(const toml::source_region& region) {
    return fmt::format("{}:{}", *region.path, region.begin.line);
}

// One table of the TOML file. It remembers which keys were asked for, and finish() reports any other key.
class Section {
public:
    Section(const toml::key& name, const toml::node& node, Description& description)
        : name_(name.str()),
          source_(place_of(name.source())),
          table_(node.as_table()),
          description_(description) {
        if (table_ == nullptr) throw Error("{}: {} must be a table", source_, name_);
    }

    const std::string& source() const { return source_; }
    const std::vector<MemberPath>& members() const { return members_; }

    template <class Value>
    std::optional<Value> value(const char* key, const char* kind) {
        known_keys_.emplace_back(key);
        const toml::node* node = table_->get(key);
        if (node == nullptr) return std::nullopt;
        if (auto found = node->value_exact<Value>()) return found;
        throw Error("{}: {} must be {}", place_of(node->source()), key, kind);
    }
    std::string text(const char* key) { return value<std::string>(key, "a string").value_or(""); }
    bool flag(const char* key) { return value<bool>(key, "true or false").value_or(false); }

    MemberPath optional_member(const char* key) {
        const std::string path = text(key);
        return path.empty() ? MemberPath() : members_.emplace_back(description_.strings.emplace_back(path));
    }
    MemberPath member(const char* key) {
        const MemberPath path = optional_member(key);
        if (path.empty()) missing_ = key;
        return path;
    }

    // The index of the key's value among `choices`.
    std::optional<size_t> choice(const char* key, const std::vector<std::string>& choices) {
        const std::string chosen = text(key);
        if (chosen.empty()) return std::nullopt;
        if (const auto found = std::ranges::find(choices, chosen); found != choices.end())
            return found - choices.begin();
        throw Error("{}: {} is \"{}\", but must be one of {}", place_of(table_->get(key)->source()), key,
                    chosen, joined(choices, ", "));
    }

    // Unknown keys are reported before missing ones: a misspelt key is both, and its spelling is the better
    // hint.
    void finish() const {
        for (const auto& [key, node] : *table_) {
            if (std::ranges::count(known_keys_, key.str()) == 0) {
                throw Error("{}: {} has the unknown key {}; it takes {}", place_of(key.source()), name_,
                            key.str(), joined(known_keys_, ", "));
            }
        }
        if (missing_ != nullptr) throw Error("{}: {} needs the key {}", source_, name_, missing_);
    }

private:
    const std::string name_, source_;
    const toml::table* table_;
    Description& description_;
    std::vector<std::string> known_keys_;
    std::vector<MemberPath> members_;
    const char* missing_ = nullptr;
};

using Shape = decltype(Entry::shape);

Shape sequence(Section& section) {
    Sequence shape{.data = section.member("data"), .element = section.optional_member("element")};
    shape.bounds[0] = section.optional_member("end");
    if (shape.bounds[0].empty()) shape.reach = Reach::buffer;
    shape.counted.length = section.optional_member("length");
    shape.inline_elements = section.optional_member("inline_elements");
    return shape;
}

Shape linked(Section& section) {
    Linked shape{.first = section.member("first"), .element = section.member("element")};
    const int64_t bytes = section.value<int64_t>("link_bytes", "a number").value_or(0);
    if (bytes < static_cast<int64_t>(sizeof(void*)) || bytes > UINT16_MAX)
        throw Error("{}: link_bytes must be the offset of the element in a node, from 8 up",
                    section.source());
    shape.link_bytes = bytes;
    shape.buckets = section.optional_member("buckets");
    return shape;
}

Shape table(Section& section) {
    return FlatTable{.data = section.member("data"), .element = section.optional_member("element")};
}

Shape unique(Section& section) {
    return Unique{.pointer = section.member("pointer"), .is_array = section.flag("array")};
}

Shape shared(Section& section) {
    return Shared{.pointer = section.member("pointer"), .counts = section.optional_member("counts")};
}

Shape weak(Section& section) {
    return Weak{.pointer = section.optional_member("pointer"), .counts = section.member("counts")};
}

Shape wrapper(Section& section) {
    return Wrapper{.kind = section.flag("optional") ? Wrapping::Kind::optional : Wrapping::Kind::storage,
                   .member = section.member("member"),
                   .inner = section.optional_member("element")};
}

void add_type(const toml::key& name, const toml::node& node, Description& description) {
    constexpr std::array readers{sequence, linked, table, unique, shared, weak, wrapper};
    Section section(name, node, description);
    const auto chosen =
        section.choice("shape", {"sequence", "linked", "table", "unique", "shared", "weak", "wrapper"});
    if (!chosen) throw Error("{}: {} needs the key shape", section.source(), name.str());
    const Shape shape = readers[*chosen](section);
    section.finish();
    description.types.push_back(
        {{description.strings.emplace_back(name.str()), shape}, section.members(), section.source()});
}

void add_field(const toml::key& name, const toml::node& node, Description& description) {
    Section section(name, node, description);
    const size_t dot = name.str().rfind('.');
    if (dot == std::string_view::npos) {
        throw Error("{}: expected a type and its field in quotes, as in [fields.\"Session.cache\"]",
                    section.source());
    }
    DescribedField field{std::string(name.str().substr(0, dot)), std::string(name.str().substr(dot + 1))};
    if (const auto chosen = section.choice("strength", {"owning", "unknown", "borrow"}))
        field.strength = static_cast<DescribedField::Strength>(*chosen + 1);
    field.points_to = section.text("points_to");
    field.source = section.source();
    section.finish();
    description.fields.push_back(std::move(field));
}

std::string text_of(const std::string& path) {
    std::ifstream in(path, std::ios::binary);
    std::string text(largest_file + 1, '\0');
    in.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (in.good()) throw Error("{}: it is larger than {}", path, human_bytes(largest_file));
    if (!in.eof()) throw Error("{}: {}", path, std::strerror(errno));
    text.resize(in.gcount());
    return text;
}

toml::table parsed(const std::string& text, const std::string& path) {
    try {
        return toml::parse(text, path);
    } catch (const toml::parse_error& error) {
        throw Error("{}:{}: {}", path, error.source().begin.line, error.description());
    }
}

}  // namespace

std::shared_ptr<const Description> read_description(const std::string& path) {
    const auto description = std::make_shared<Description>();
    description->path = path;
    description->text = text_of(path);
    const toml::table file = parsed(description->text, path);
    for (const auto& [group, entries] : file) {
        if (!entries.is_table() || (group != "types" && group != "fields")) {
            throw Error("{}: expected [types.\"NAME\"] or [fields.\"TYPE.FIELD\"], not {}",
                        place_of(group.source()), group.str());
        }
        for (const auto& [name, node] : *entries.as_table())
            (group == "types" ? add_type : add_field)(name, node, *description);
    }
    return description;
}

}  // namespace mi
