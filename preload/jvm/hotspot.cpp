#include "hotspot.h"

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>

namespace mi::jvm {
namespace {

uint32_t size_of(const Java& java, jobject array) {
    jlong size = 0;
    check(java.jvmti->GetObjectSize(java.checked(array, "allocating an array"), &size), "GetObjectSize");
    java.jni->DeleteLocalRef(array);
    return static_cast<uint32_t>(size);
}

template <class Value>
Value read(const char* at) {
    Value value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

// The table of its own fields that HotSpot exports for debuggers, such as jhsdb.
class VmFields {
public:
    // Any function of the JVM tells which library it is, however that was loaded.
    explicit VmFields(const Java& java) {
        Dl_info library{};
        if (dladdr(reinterpret_cast<void*>(java.jvmti->functions->GetTag), &library) != 0)
            handle_ = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
    ~VmFields() {
        if (handle_ != nullptr) dlclose(handle_);
    }
    VmFields(const VmFields&) = delete;
    VmFields& operator=(const VmFields&) = delete;

    // `column` is "Address" for a static field, and "Offset" for another.
    std::optional<uintptr_t> find(std::string_view type, std::string_view field,
                                  const std::string& column) const {
        const auto table = exported("gHotSpotVMStructs"),
                   stride = exported("gHotSpotVMStructEntryArrayStride");
        const auto types = column_at("TypeName"), fields = column_at("FieldName"), values = column_at(column);
        if (!table || !stride || !types || !fields || !values) return std::nullopt;
        for (const auto* row = reinterpret_cast<const char*>(*table);
             read<const char*>(row + *types) != nullptr; row += *stride) {
            if (read<const char*>(row + *types) == type && read<const char*>(row + *fields) == field)
                return read<uintptr_t>(row + *values);
        }
        return std::nullopt;
    }

private:
    std::optional<uintptr_t> exported(const std::string& name) const {
        const void* variable = handle_ != nullptr ? dlsym(handle_, name.c_str()) : nullptr;
        return variable != nullptr ? std::optional(*static_cast<const uintptr_t*>(variable)) : std::nullopt;
    }
    std::optional<uintptr_t> column_at(const std::string& column) const {
        return exported("gHotSpotVMStructEntry" + column + "Offset");
    }

    void* handle_ = nullptr;
};

// ZGC keeps the heap in a memory file, which it maps in many places.
std::vector<std::span<const char>> views_of_heap_file() {
    std::vector<std::span<const char>> views;
    const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
    for (char line[PATH_MAX + 128]; maps && std::fgets(line, sizeof line, maps.get()) != nullptr;) {
        if (std::strstr(line, "/memfd:java_heap") == nullptr) continue;
        char* dash = nullptr;
        const uintptr_t begin = std::strtoull(line, &dash, 16), end = std::strtoull(dash + 1, nullptr, 16);
        views.emplace_back(reinterpret_cast<const char*>(begin), end - begin);
    }
    return views;
}

}  // namespace

Geometry measure_geometry(const Java& java) {
    JNIEnv& jni = *java.jni;
    Geometry geometry;
    const uint32_t empty = size_of(java, jni.NewByteArray(0));
    jsize length = 0;
    while (geometry.alignment == 0) geometry.alignment = size_of(java, jni.NewByteArray(++length)) - empty;
    geometry.array_base = empty - (length - 1);

    jclass integer = java.checked(jni.FindClass("java/lang/Integer"), "FindClass");
    constexpr jsize many = 256;  // so that any alignment divides their bytes
    geometry.reference = (size_of(java, jni.NewObjectArray(many, integer, nullptr)) -
                          size_of(java, jni.NewObjectArray(0, integer, nullptr))) /
                         many;

    // Check our reading of field ids: Integer's only field starts right after the header, where an array has
    // its length.
    const uint32_t header = offset_of(java.checked(jni.GetFieldID(integer, "value", "I"), "GetFieldID"));
    if (header + 4 == geometry.array_base || header + 8 == geometry.array_base) geometry.header = header;
    return geometry;
}

std::vector<std::span<const char>> heap_ranges(const Java& java) {
    const VmFields fields(java);
    const auto heap = fields.find("Universe", "_collectedHeap", "Address"),
               reserved = fields.find("CollectedHeap", "_reserved", "Offset"),
               start = fields.find("MemRegion", "_start", "Offset"),
               words = fields.find("MemRegion", "_word_size", "Offset");
    if (!heap || !reserved || !start || !words) return {};
    const char* region = read<const char*>(reinterpret_cast<const char*>(*heap)) + *reserved;
    const std::span range(read<const char*>(region + *start), read<size_t>(region + *words) * sizeof(void*));
    return range.empty() ? views_of_heap_file() : std::vector{range};
}

}  // namespace mi::jvm
