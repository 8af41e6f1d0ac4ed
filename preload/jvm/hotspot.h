// What JVMTI does not tell: how this JVM lays objects out, and where its heap is.
#pragma once

#include <optional>

#include "java.h"

namespace mi::jvm {

struct Geometry {
    uint32_t header = 0;  // 0 if the fields' offsets are not known
    uint32_t reference = 0;
    uint32_t array_base = 0;  // of a byte[]
    uint32_t alignment = 0;
};

// It allocates Java objects, so no thread may be suspended.
Geometry measure_geometry(const Java& java);

// Of an instance field. HotSpot's id for one is its offset, with two bits below that.
inline uint32_t offset_of(jfieldID field) { return reinterpret_cast<uintptr_t>(field) >> 2; }

// The addresses that are reserved for the Java heap. Empty if the JVM does not tell.
std::vector<std::span<const char>> heap_ranges(const Java& java);

}  // namespace mi::jvm
