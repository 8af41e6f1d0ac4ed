// The loaded classes. A walk's callbacks may not call JVMTI or JNI, so all that they need is looked up first.
#pragma once

#include <set>
#include <unordered_map>

#include "hotspot.h"
#include "tags.h"

namespace mi::jvm {

inline constexpr const char* cleaners_root = "cleaners and finalizers";

struct Field {
    enum class Role : uint8_t {
        owner,
        referent,  // of a weak, soft, phantom or final reference
        registry,  // links a cleaner or finalizer to all the others
        borrower
    };
    std::string name;
    std::string type;  // its signature
    jfieldID id = nullptr;
    bool is_static = false;
    Role role = Role::owner;
    std::string root = {};  // of a static field: Class.field
};

struct Class {
    jclass mirror = nullptr;
    std::string signature, name;
    mi_hook_tag tag = 0;
    const char* referents_root = nullptr;  // of a Reference: what holds a referent that nothing else does
    bool has_instances = false;
    uint32_t element_size = 0, array_base = 0;  // of an array

    const Class* base = nullptr;
    uint32_t level = 0;
    std::set<const Class*> interfaces;  // all of them, inherited ones too
    std::vector<Field> own_fields;
    // By the index that JVMTI gives, less the count of the interfaces' fields, which come first.
    std::vector<const Field*> fields;
    size_t interface_fields = 0;

    const Field& field(jint index) const;
};

class Classes {
public:
    // This runs no Java code and allocates no Java object, so threads may be suspended.
    Classes(const Java& java, Tags& tags, const Geometry& geometry);

    // A stand-in for a class that was loaded since.
    Class& of(jlong tag);
    std::unordered_map<Id, Class>& all() { return classes_; }
    // Null if it is not loaded.
    const Class* named(const std::string& name) const;

    void describe_layouts() const;

private:
    Class& load(jclass mirror);
    void load_fields(Class& loaded);

    const Java& java_;
    Tags& tags_;
    const Geometry& geometry_;
    std::unordered_map<Id, Class> classes_;
    Class unknown_;
};

// "java.util.Map$Entry[]" for "[Ljava/util/Map$Entry;".
std::string source_name(std::string_view signature);

}  // namespace mi::jvm
