#include "heap/values/value_text.h"

#include <fmt/format.h>

#include "heap/values/scalars.h"
#include "support/text.h"

namespace mi {
namespace {

// A library's private members say nothing to its user, and those of a container that cannot be read mislead.
std::vector<NamedValue> shown_members(Values& values, Value value) {
    const Type& type = values.type_of(value);
    const LibraryType& known = values.library_type(value.type);
    if (type.library && (!known.handles.empty() || known.span || known.wrapping)) return {};
    std::vector<NamedValue> members = values.members_of(value);
    if (type.library &&
        (type.name.starts_with("std::tuple<") || type.name.starts_with("std::__tuple_impl<"))) {
        // libstdc++ lays them out backwards.
        if (!members.empty() && members[0].name == "_M_head_impl") std::ranges::reverse(members);
        for (size_t index = 0; index < members.size(); index++) members[index].name = std::to_string(index);
    }
    for (NamedValue& member : members) {
        if (member.name.starts_with("__") && parse_number(member.name.substr(2))) member.name.erase(0, 2);
    }
    if (type.library)
        std::erase_if(members, [](const NamedValue& each) { return each.name.starts_with('_'); });
    return members;
}

bool is_rusts_enum(const Type& type) {
    return !type.fields.empty() && type.fields[0].choice != Field::Choice::plain;
}

// A raw pointer that does not own may dangle, and leads to too much.
std::optional<Value> owned_by(Values& values, Value pointer) {
    const auto owns = [&](Edge edge) { return values.heap().reasons().strength(edge) == Strength::owning; };
    const bool is_owner = !values.library_type(pointer.type).handles.empty() ||
                          std::ranges::any_of(values.edges_in(pointer), owns);
    return is_owner ? values.target_of(pointer) : std::nullopt;
}

bool is_set_item(const Item& item) {
    return item.key && item.key->address == item.value.address && item.key->type == item.value.type;
}

class OneLine {
public:
    OneLine(Values& values, size_t length) : values_(values), length_(length) {}

    const std::string& text() const { return text_; }
    // Whether parts are left out that rows of their own could show.
    bool is_cut() const { return is_cut_; }

    void add(Value wrapped, int depth = 0) {
        constexpr int deepest = 8;
        // One string must not crowd out the other members.
        const size_t most_characters = depth == 0 ? length_ : length_ / 2;
        const auto value = values_.unwrapped(wrapped);
        if (!value || wrapped.type == no_type) {
            text_ += unknown_value;
        } else if (value->type == no_type) {
            text_ += "empty";
        } else if (depth > deepest) {
            cut();
        } else if (const auto characters = characters_of(values_, *value, most_characters)) {
            text_ += quoted(*characters, most_characters);
        } else if (const auto elements = values_.elements_of(*value)) {
            add(*elements, depth);
        } else if (const auto address = values_.address_in(*value)) {
            add_pointer(*value, *address, depth);
        } else if (values_.type_of(*value).kind == Type::Kind::scalar) {
            text_ += text_of(read_scalar(values_, *value));
        } else {
            add_record(*value, depth);
        }
    }

    void add(const Elements& elements, int depth) {
        const bool has_keys = elements.lookup != Handle::Lookup::position;
        text_ += has_keys ? '{' : '[';
        bool is_first = true;
        values_.for_items(elements, [&](const Item& item) {
            if (!start_part(is_first)) return false;
            if (item.key && !is_set_item(item)) {
                add(*item.key, depth + 1);
                text_ += ": ";
            }
            add(item.value, depth + 1);
            return true;
        });
        text_ += has_keys ? '}' : ']';
    }

private:
    void cut() {
        text_ += "…";
        is_cut_ = true;
    }

    bool start_part(bool& is_first) {
        if (!std::exchange(is_first, false)) text_ += ", ";
        const bool has_room = text_.size() < length_;
        if (!has_room) cut();
        return has_room;
    }

    void add_pointer(Value pointer, uint64_t address, int depth) {
        const auto target = owned_by(values_, pointer);
        if (const auto elements = target ? values_.elements_at(address) : std::nullopt) {
            text_ += hex_address(address) + " → ";
            return add(*elements, depth);
        }
        if (!target || !characters_of(values_, *target, 1)) {
            text_ += address != 0 ? hex_address(address) : "null";
            if (const std::string name = values_.symbol_at(address); !name.empty())
                text_ += " <" + name + ">";
            text_ += target ? " → " : "";
        }
        if (target) add(*target, depth + 1);
    }

    void add_record(Value value, int depth) {
        const Type& type = values_.type_of(value);
        const std::vector<NamedValue> members = shown_members(values_, value);
        if (members.empty()) {
            text_ += type.kind != Type::Kind::record && (type.fields.empty() || is_rusts_enum(type))
                         ? unknown_value
                     : type.fields.empty() ? "{}"
                                           : "{…}";
            return;
        }
        if (is_rusts_enum(type)) {
            text_ += members[0].name;
            if (!values_.type_of(members[0].value).fields.empty()) add_record(members[0].value, depth);
            return;
        }
        const bool is_tuple = members[0].name == "0";
        text_ += is_tuple ? '(' : '{';
        bool is_first = true;
        for (const NamedValue& member : members) {
            if (!start_part(is_first)) break;
            if (!is_tuple) text_ += member.name + " = ";
            add(member.value, depth + 1);
        }
        text_ += is_tuple ? ')' : '}';
    }

    Values& values_;
    const size_t length_;
    std::string text_;
    bool is_cut_ = false;
};

std::string with_length(const Characters& characters, size_t most) {
    const std::string text = quoted(characters, most);
    return text + (text.ends_with('"') || characters.length == 0
                       ? ""
                       : " (" + with_commas(characters.length) + " long)");
}

class Lines {
public:
    Lines(Values& values, size_t limit)
        : values_(values),
          limit_(limit),
          most_characters_(std::max(usual_text_length, 16 * std::min<size_t>(limit, 1 << 16))) {}

    std::vector<ValueLine> take() { return std::move(lines_); }
    size_t most_characters() const { return most_characters_; }

    void add_line(std::string name, std::string text, uint32_t depth) {
        lines_.push_back({std::move(name), std::move(text), depth});
    }

    // The value that was asked for. Its members need no row above them.
    void add_outermost(const Item& item) {
        if (item.key && !is_set_item(item)) add("key", *item.key, 0);
        std::optional<Value> value = values_.unwrapped(item.value);
        if (value && !characters_of(values_, *value, 1) && !values_.elements_of(*value)) {
            if (const auto address = values_.address_in(*value)) {
                value = values_.target_of(*value);
                if (value) add_line("points at", hex_address(*address), 0);
                if (const auto elements = values_.elements_at(*address)) return add("value", *elements, 0);
            }
            if (value &&
                (is_rusts_enum(values_.type_of(*value)) ? add_long_variant(*value) : add_members(*value, 0)))
                return;
        }
        add("value", value && value->type != no_type ? *value : item.value, 0);
    }

    void add(const std::string& name, const Elements& elements, uint32_t depth) {
        if (const auto characters = characters_of(values_, elements, most_characters_))
            return add_line(name, with_length(*characters, most_characters_), depth);
        OneLine line(values_, usual_text_length);
        line.add(elements, 0);
        if (!line.is_cut()) return add_line(name, line.text(), depth);
        const bool goes_on = depth < deepest && values_.type_of({elements.type}).kind != Type::Kind::scalar;
        const std::string count = counted(elements.count(), "element");
        if (!goes_on && depth > 0) return add_line(name, count + ": " + line.text(), depth);
        add_line(name, count, depth);
        size_t listed = 0;
        values_.for_items(elements, [&](const Item& item) {
            add(item.key && !is_set_item(item) ? "[" + key_text(values_, *item.key) + "]"
                : item.index                   ? fmt::format("[{}]", *item.index)
                                               : std::string(any_element),
                item.value, depth + 1);
            return ++listed < limit_;
        });
    }

private:
    static constexpr uint32_t deepest = 2;

    bool add_long_variant(Value value) {
        OneLine line(values_, usual_text_length);
        line.add(value);
        const std::vector<NamedValue> active = values_.members_of(value);
        if (!line.is_cut() || active.empty() || lines_.size() > 4 * deepest) return false;
        add_line("variant", active[0].name, 0);
        const std::vector<NamedValue> members = shown_members(values_, active[0].value);
        if (members.size() != 1 || members[0].name != "0") return add_members(active[0].value, 0);
        add_outermost({members[0].value});
        return true;
    }

    bool add_members(Value value, uint32_t depth) {
        const std::vector<NamedValue> members = shown_members(values_, value);
        for (const NamedValue& member : members) add(member.name, member.value, depth);
        return !members.empty();
    }

    void add(const std::string& name, Value wrapped, uint32_t depth) {
        const Value value = values_.unwrapped(wrapped).value_or(Value{});
        if (const auto characters = characters_of(values_, value, most_characters_))
            return add_line(name, with_length(*characters, most_characters_), depth);
        if (const auto elements = values_.elements_of(value)) return add(name, *elements, depth);
        OneLine line(values_, usual_text_length);
        line.add(wrapped);
        const Type& type = values_.type_of(value);
        const bool unfolds = line.is_cut() && depth + 1 < deepest && !is_rusts_enum(type) &&
                             !shown_members(values_, value).empty();
        add_line(name, unfolds ? type.name : line.text(), depth);
        if (unfolds) add_members(value, depth + 1);
    }

    Values& values_;
    const size_t limit_, most_characters_;
    std::vector<ValueLine> lines_;
};

std::optional<Characters> text_in(Values& values, Node object, size_t most) {
    const Heap& heap = values.heap();
    const View& view = heap.typing().view(object);
    if (view.stride > 1) return std::nullopt;
    const uint64_t size = heap.snapshot().extent(object);
    if (view.offset >= size) return std::nullopt;
    return characters_at(values, heap.snapshot().objects.address[object] + view.offset, size - view.offset,
                         most);
}

// A C string's buffer has room after its end.
std::optional<Elements> elements_beyond_text(Values& values, Node block, size_t most) {
    const View& view = values.heap().typing().view(block);
    return view.role == View::Role::array && text_in(values, block, most) ? std::nullopt
                                                                          : values.elements_in(block);
}

std::string hexadecimal_start(Values& values, Node object, size_t most) {
    const Snapshot& snapshot = values.heap().snapshot();
    const std::string bytes = values.bytes_at(snapshot.objects.address[object], most);
    if (bytes.empty()) return std::string(snapshot.extent(object) == 0 ? "" : unknown_value);
    return fmt::format("{:02x}{}", fmt::join(std::vector<uint8_t>(bytes.begin(), bytes.end()), " "),
                       bytes.size() < snapshot.extent(object) ? " …" : "");
}

}  // namespace

std::string brief_text(Values& values, Value value, size_t length) {
    OneLine line(values, length);
    line.add(value);
    return line.text();
}

std::string brief_text_of_block(Values& values, Node block) {
    if (const auto item = values.item_in(block)) return brief_text(values, item->value);
    const auto elements = elements_beyond_text(values, block, usual_text_length);
    if (const auto characters = elements ? characters_of(values, *elements, usual_text_length)
                                         : text_in(values, block, usual_text_length))
        return quoted(*characters, usual_text_length);
    if (!elements) return hexadecimal_start(values, block, usual_text_length / 4);
    OneLine line(values, usual_text_length);
    line.add(*elements, 0);
    return line.text();
}

std::vector<ValueLine> lines_of(Values& values, const Item& item, size_t limit) {
    Lines lines(values, limit);
    lines.add_outermost(item);
    return lines.take();
}

std::vector<ValueLine> lines_of_object(Values& values, Node object, size_t limit) {
    if (const auto item = values.item_in(object)) return lines_of(values, *item, limit);
    Lines lines(values, limit);
    if (const auto elements = elements_beyond_text(values, object, lines.most_characters())) {
        lines.add("value", *elements, 0);
    } else if (const auto characters = text_in(values, object, lines.most_characters())) {
        lines.add_line("text", with_length(*characters, lines.most_characters()), 0);
    } else if (own_address(values.heap().snapshot().objects.address[object]) < format::id_base) {
        lines.add_line("bytes", hexadecimal_start(values, object, lines.most_characters() * 3 / 8), 0);
    }
    return lines.take();
}

}  // namespace mi
