#include "snapshot/object_block.h"

#include "format/schema.h"
#include "snapshot/list_reader.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {

void ObjectBlock::parse(pugi::xml_node block) {
    first_ = Element(block).number("first");
    entries_.clear();
    references_.clear();
    numbers_.clear();
    object_count_ = 0;
    birth_ = 0;
    for (pugi::xml_node node = block.first_child(); !node.empty(); node = node.next_sibling()) {
        Entry& entry = entries_.emplace_back();
        parse_entry(node, entry);
        entry.references_end = static_cast<uint32_t>(references_.size());
    }
}

// Visits each attribute once, since looking them up by name would double the time to read a file.
void ObjectBlock::parse_entry(pugi::xml_node node, Entry& entry) {
    const char* name = node.name();
    const char letter = name[0] != '\0' && name[1] == '\0' ? name[0] : '\0';
    if (letter == 'd') entry.kind = Entry::Kind::declared;
    if ((letter != 'o' && letter != 'd') || !node.first_child().empty())
        parse_rare_entry(Element(node), entry);
    if (entry.kind != Entry::Kind::more) object_count_++;

    if (entry.kind == Entry::Kind::block) entry.birth = birth_;

    uint32_t seen = 0;  // a bit for each one-letter name
    const auto bit = [](char key) { return 1U << (key - 'a'); };
    for (auto attribute = node.first_attribute(); !attribute.empty();
         attribute = attribute.next_attribute()) {
        const char* key = attribute.name();
        if (key[1] != '\0' || key[0] < 'a' || key[0] > 'z') {
            if (std::string_view(key) == "allocated") entry.allocated = number_in(attribute, limits::address);
            if (std::string_view(key) == "absent") entry.absent = number_in(attribute, limits::address);
            continue;
        }
        if ((seen & bit(key[0])) != 0) throw Error("<{}> has the attribute {} twice", name, key);
        seen |= bit(key[0]);
        switch (key[0]) {
            case 'a':
                entry.address = number_in(attribute, limits::address, 16);
                break;
            case 'n':
                entry.size = number_in(attribute, limits::address);
                break;
            case 's':
                entry.stack = number_in(attribute, limits::stack_frames);
                break;
            case 'c':
                entry.class_id = number_in(attribute, limits::table_entries);
                break;
            case 'b':
                entry.birth = number_in(attribute, format::birth_modulus - 1);
                break;
            case 'e':
                entry.birth = birth_ = number_in(attribute, format::birth_modulus - 1);
                break;
            case 'd':
                entry.equal_group = number_in(attribute, limits::objects);
                break;
            case 'u':
                entry.string_bytes = number_in(attribute, limits::address);
                break;
            case 'v':
                parse_numbers(attribute);
                break;
            case 'r':
                append_references_in(attribute, last_object(), references_, numbers_);
                break;
            default:
                parse_hooked(attribute, entry);
        }
    }
    const uint32_t lacking = (entry.kind == Entry::Kind::more ? bit('r') : bit('a') | bit('n')) & ~seen;
    if (lacking != 0)
        throw Error("<{}> lacks the attribute {}", name, static_cast<char>('a' + std::countr_zero(lacking)));
}

void ObjectBlock::parse_numbers(pugi::xml_attribute attribute) {
    for (ListReader reader(attribute); reader.has_next();) {
        const auto offset = reader.number<int8_t>();
        reader.one_of("=");
        numbers_.emplace_back(last_object(), last_object(), NumberBeside::inside, offset,
                              reader.number<uint64_t>());
    }
}

void ObjectBlock::parse_hooked(pugi::xml_attribute attribute, Entry& entry) {
    const char key = attribute.name()[0];
    Declaration& declaration = entry.declaration;
    constexpr auto last_kind = static_cast<uint64_t>(format::Kind::box);
    if (key == 'p') entry.piece_bytes = number_in(attribute, limits::address);
    if (key == 't') declaration.type = number_in(attribute, format::most_names);
    if (key == 'k') declaration.kind = static_cast<format::Kind>(number_in(attribute, last_kind));
    if (key == 'f') declaration.unused = number_in(attribute, limits::address);
    if (key == 'l') declaration.tier = number_in(attribute, format::most_names);
    if (key == 'i') declaration.serial = number_in(attribute, limits::address / 2);
    if (key == 'h') declaration.host = number_in(attribute, limits::objects);
    if (key == 'x') declaration.is_scanned = flag_in(attribute);
    if (key == 'w') declaration.is_copy = flag_in(attribute);
}

void ObjectBlock::parse_rare_entry(const Element& element, Entry& entry) {
    if (element.name() == "m") {
        entry.kind = Entry::Kind::mapping;
        entry.mapping = {element.number("resident"), element.flag("shared"), element.flag("file")};
    } else if (element.name() == "more") {
        entry.kind = Entry::Kind::more;
    }
    element.expect_leaf(entry.kind == Entry::Kind::block ? "o" : element.name());
}

void ObjectBlock::append_to(SnapshotFile& snapshot) const {
    Objects& objects = snapshot.objects;
    if (first_ != objects.count()) {
        throw Error("a block starts at object {} where {} is due, so part of the file is missing or repeated",
                    first_, objects.count());
    }
    if (first_ + entries_.size() > limits::objects) {
        throw Error("more objects than the limit of {}", with_commas(limits::objects));
    }
    std::ranges::copy(numbers_, std::back_inserter(snapshot.occupancy.numbers));
    size_t begin = 0;
    for (const Entry& entry : entries_) {
        if (entry.kind != Entry::Kind::more) append_object(entry, snapshot);
        if (objects.count() == 0) throw Error("<more> follows no object");
        const auto references = std::span(references_).subspan(begin, entry.references_end - begin);
        const uint64_t size = snapshot.extent(objects.count() - 1);
        for (const ParsedReference& reference : references) {
            if (reference.from >= size) {
                throw Error("a reference lies outside its object, {:#x}",
                            objects.address[objects.count() - 1]);
            }
        }
        append_references(references, snapshot.references);
        begin = entry.references_end;
    }
}

void ObjectBlock::check_place(const Entry& entry, const SnapshotFile& snapshot) {
    const ObjectId id = snapshot.objects.count();
    if (id == 0) return;
    const Entry::Kind last_kind = !snapshot.mappings.empty()       ? Entry::Kind::mapping
                                  : id > snapshot.heap_block_count ? Entry::Kind::declared
                                                                   : Entry::Kind::block;
    if (entry.kind < last_kind) {
        throw Error("the object at {:#x} comes after a {}", entry.address,
                    last_kind == Entry::Kind::mapping ? "mapping" : "declared one");
    }
    const uint64_t last = snapshot.objects.address[id - 1];
    const bool last_is_id = last_kind == Entry::Kind::declared && last >= format::id_base;
    if (entry.kind == last_kind &&
        entry.address < last + std::max<uint64_t>(last_is_id ? 0 : snapshot.extent(id - 1), 1))
        throw Error("the object at {:#x} is out of order, or overlaps the one before it", entry.address);
}

void ObjectBlock::append_object(const Entry& entry, SnapshotFile& snapshot) {
    Objects& objects = snapshot.objects;
    const ObjectId id = objects.count();
    const auto refuse = [&entry](std::string_view reason) {
        throw Error("the object at {:#x} {}", entry.address, reason);
    };
    const bool is_mapping = entry.kind == Entry::Kind::mapping,
               is_heap_block = entry.kind == Entry::Kind::block;
    const Declaration& declaration = entry.declaration;
    check_place(entry, snapshot);
    if (entry.stack >= snapshot.frames.size()) refuse("has a stack that does not exist");
    if (std::max({entry.absent + entry.piece_bytes, entry.mapping.resident, declaration.unused}) > entry.size)
        refuse("is smaller than a part of it");
    if (entry.allocated != 0 && entry.allocated < entry.size) refuse("is larger than its slot");
    if ((!is_heap_block && entry.string_bytes + entry.piece_bytes != 0) ||
        (is_mapping && entry.equal_group + declaration.type != 0))
        refuse("is not a heap block");
    const uint64_t size = entry.size - entry.piece_bytes;
    if (entry.string_bytes != 0 && entry.string_bytes >= size) refuse("has no room for its string");
    if (std::max(declaration.type, declaration.tier) >= snapshot.hooked.names.size() ||
        (entry.kind == Entry::Kind::declared && declaration.type == 0))
        refuse("has a type or tier that does not exist");
    snapshot.total_size += is_mapping ? 0 : size;
    if (snapshot.total_size > limits::address) refuse("takes the sum of all sizes above its limit");

    if (is_heap_block) snapshot.heap_block_count++;
    if (declaration.type != 0) snapshot.hooked.declare(id, declaration);
    if (entry.piece_bytes != 0) snapshot.hooked.pools.push_back({id, entry.size});
    objects.address.push_back(entry.address);
    objects.size.push_back(size);
    objects.stack.push_back(entry.stack);
    objects.class_id.push_back(entry.class_id);
    objects.birth.push_back(entry.birth);
    objects.equal_group.push_back(entry.equal_group);
    snapshot.equal_group_count = std::max(snapshot.equal_group_count, entry.equal_group);
    if (entry.string_bytes != 0) {
        snapshot.strings.block.push_back(id);
        snapshot.strings.bytes.push_back(entry.string_bytes);
    }
    snapshot.references.begin_source();
    if (is_mapping) {
        snapshot.mappings.push_back(entry.mapping);
    } else if (entry.allocated != 0 || entry.absent != 0) {
        const uint64_t usual = format::usual_allocated_size(entry.size);
        snapshot.unusual_blocks.push_back({id, entry.allocated != 0 ? entry.allocated : usual, entry.absent});
    }
}

void append_references(std::span<const ParsedReference> references, References& table) {
    if (table.target.size() + references.size() > limits::references) {
        throw Error("more references than the limit of {}", with_commas(limits::references));
    }
    for (const ParsedReference& reference : references) {
        table.add(reference.from, reference.target, reference.into);
    }
}

}  // namespace mi
