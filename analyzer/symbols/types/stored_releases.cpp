#include "symbols/types/stored_releases.h"

#include "support/error.h"

namespace mi {
namespace {

Record& set_distance(Record& record, int64_t distance) {
    return record.set("at", static_cast<uint64_t>(std::abs(distance))).set("before", distance < 0 ? 1 : 0);
}

int64_t distance_in(const Record& record) {
    const auto distance = static_cast<int64_t>(record.number("at", INT32_MAX));
    return record.number("before") != 0 ? -distance : distance;
}

void set_condition(Record& record, code::Condition condition) {
    record.set("guarded", condition.is_guarded ? 1 : 0).set("sole", condition.is_counted ? 0 : 1);
}

// A file that tells no conditions rules out no count.
code::Condition condition_in(const Record& record) {
    return {record.number("guarded") != 0, record.number("sole") == 0};
}

void store(Record head, const Releases& releases, std::vector<Record>& records) {
    if (releases.source == Releases::Source::unknown) return;
    records.push_back(
        head.set("kind", static_cast<uint64_t>(releases.source)).set("name", releases.function));
    for (const Releases::Value& value : releases.values) {
        records.emplace_back(Record{"value"})
            .set("freed", value.is_freed ? 1 : 0)
            .set("before", value.is_freed_from_before ? 1 : 0)
            .set("callback", value.reaches_callback ? 1 : 0)
            .set("lost", value.is_lost ? 1 : 0);
        set_condition(records.back(), value.condition);
        for (const Releases::Load& load : value.loads) {
            set_distance(records.emplace_back(Record{"load"}), load.offset)
                .set("stride", load.stride)
                .set("value", load.value);
        }
        for (const Releases::VirtualCall& call : value.virtual_calls) {
            set_distance(records.emplace_back(Record{"dispatch"}), call.offset).set("slot", call.slot);
            set_condition(records.back(), call.condition);
        }
    }
}

void store(ThreadId thread, const UnplacedLocal& local, std::vector<Record>& records) {
    records.emplace_back(Record{"unplaced"})
        .set("thread", thread)
        .set("name", local.name)
        .set("type", local.type)
        .set("frame", local.frame)
        .set("level", local.level)
        .set("line", local.line);
    for (const Local::Piece& words : local.frame_words) {
        records.emplace_back(Record{"words"})
            .set("size", words.size)
            .set("register", words.in_register ? 1 : 0)
            .set("from", words.from);
    }
}

void check_whole(const Releases& releases) {
    bool is_whole = releases.values.empty() != (releases.source == Releases::Source::code);
    for (const Releases::Value& value : releases.values) {
        for (const Releases::Load& load : value.loads)
            is_whole = is_whole && load.value < releases.values.size();
    }
    if (!is_whole)
        throw Error("damaged: the <releases> of \"{:.60}\" has the wrong values", releases.function);
}

}  // namespace

void store_releases(const TypeFacts& facts, std::vector<Record>& records) {
    for (const auto& [type, releases] : facts.releases)
        store(Record{"releases"}.set("type", type), releases, records);
    for (const auto& [method, releases] : facts.releases_of_methods) {
        const auto [id, offset, slot] = method;
        store(Record{"releases"}.set("class", id).set("at", offset).set("slot", slot), releases, records);
    }
    for (const auto& [thread, locals] : facts.unplaced_locals) {
        for (const UnplacedLocal& local : locals) store(thread, local, records);
    }
}

void ReleasesLoader::read(const Record& record, TypeId type) {
    const auto small = [&](const char* name) {
        return static_cast<uint32_t>(record.number(name, UINT32_MAX));
    };
    if (record.name == "unplaced") {
        last_local_ = &facts_.unplaced_locals[small("thread")].emplace_back(
            UnplacedLocal{record.text("name"), type, small("frame"), small("level"), small("line")});
    }
    if (record.name == "words" && last_local_ != nullptr) {
        last_local_->frame_words.push_back(
            {0, record.number("size"), record.number("register") != 0, record.number("from", UINT64_MAX)});
    }
    if (record.name == "releases") {
        last_ = type != no_type
                    ? &facts_.releases[type]
                    : &facts_.releases_of_methods[{small("class"), record.number("at"), small("slot")}];
        const uint64_t source = record.number("kind", static_cast<uint64_t>(Releases::Source::code) + 1);
        *last_ = {static_cast<Releases::Source>(source), record.text("name"), {}};
        return;
    }
    if (record.name != "value" && record.name != "load" && record.name != "dispatch") return;
    if (last_ == nullptr || (record.name != "value" && last_->values.empty()))
        throw Error("damaged: a <{}> belongs to nothing", record.name);
    if (record.name == "value") {
        last_->values.push_back({{},
                                 {},
                                 record.number("freed") != 0,
                                 record.number("callback") != 0,
                                 record.number("lost") != 0,
                                 condition_in(record),
                                 record.number("before") != 0});
    } else if (record.name == "load") {
        last_->values.back().loads.push_back({distance_in(record), small("stride"), small("value")});
    } else {
        last_->values.back().virtual_calls.push_back(
            {distance_in(record), small("slot"), condition_in(record)});
    }
}

void ReleasesLoader::check() const {
    for (const auto& entry : facts_.releases) check_whole(entry.second);
    for (const auto& entry : facts_.releases_of_methods) check_whole(entry.second);
}

}  // namespace mi
