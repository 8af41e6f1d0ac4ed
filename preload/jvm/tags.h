// A JVMTI tag stays with its object when the garbage collector moves it, and lasts from one snapshot to the
// next. Ours holds the object's id, and the number of the last walk that described it.
#pragma once

#include <utility>

#include "java.h"

namespace mi::jvm {

using Id = uint64_t;

class Tags {
public:
    static Id id_in(jlong tag) { return static_cast<uint64_t>(tag) >> walk_bits; }

    void start_walk() { walk_ = walk_ % last_walk + 1; }

    // Gives it one if it has none.
    Id id_of(jlong& tag) {
        if (tag == 0) tag = static_cast<jlong>(++last_id_ << walk_bits);
        return id_in(tag);
    }
    Id id_of(const Java& java, jobject object) {
        jlong tag = 0;
        check(java.jvmti->GetTag(object, &tag), "GetTag");
        if (tag != 0) return id_in(tag);
        const Id id = id_of(tag);
        check(java.jvmti->SetTag(object, tag), "SetTag");
        return id;
    }

    // True once in each walk.
    bool is_first_sight(jlong& tag) {
        const auto seen = static_cast<jlong>(id_of(tag) << walk_bits | walk_);
        return std::exchange(tag, seen) != seen;
    }

private:
    static constexpr int walk_bits = 16;
    static constexpr uint64_t last_walk = (1 << walk_bits) - 1;

    Id last_id_ = 0;
    uint64_t walk_ = 0;
};

}  // namespace mi::jvm
