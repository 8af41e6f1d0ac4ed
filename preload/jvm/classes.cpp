#include "classes.h"

#include <classfile_constants.h>

#include <algorithm>
#include <map>

namespace mi::jvm {
namespace {

struct Primitive {
    char letter;
    const char *name, *box;
    uint32_t size;
};
constexpr Primitive primitives[] = {
    {'Z', "boolean", "java.lang.Boolean", 1}, {'B', "byte", "java.lang.Byte", 1},
    {'C', "char", "java.lang.Character", 2},  {'S', "short", "java.lang.Short", 2},
    {'I', "int", "java.lang.Integer", 4},     {'F', "float", "java.lang.Float", 4},
    {'J', "long", "java.lang.Long", 8},       {'D', "double", "java.lang.Double", 8}};

// Null for a reference.
const Primitive* primitive_of(std::string_view signature) {
    const Primitive* found = std::ranges::find(primitives, signature[0], &Primitive::letter);
    return found != std::end(primitives) ? found : nullptr;
}

mi_hook_kind kind_of(const Class& loaded) {
    if (loaded.signature[0] == '[')
        return primitive_of(loaded.signature.substr(1)) != nullptr ? MI_HOOK_DATA : MI_HOOK_TABLE;
    if (loaded.name == "java.lang.String") return MI_HOOK_STRING;
    const auto is_its_box = [&](const Primitive& primitive) { return loaded.name == primitive.box; };
    return std::ranges::any_of(primitives, is_its_box) ? MI_HOOK_BOX : MI_HOOK_OBJECT;
}

Field::Role role_of(const std::string& field) {
    constexpr std::pair<std::string_view, Field::Role> roles[] = {
        {"java.lang.ref.Reference.referent", Field::Role::referent},
        {"java.lang.ref.Reference.discovered", Field::Role::registry},
        {"java.lang.ref.Reference.queue", Field::Role::registry},
        {"java.lang.ref.Finalizer.next", Field::Role::registry},
        {"java.lang.ref.Finalizer.prev", Field::Role::registry},
        {"jdk.internal.ref.Cleaner.next", Field::Role::registry},
        {"jdk.internal.ref.Cleaner.prev", Field::Role::registry},
        {"jdk.internal.ref.PhantomCleanable.next", Field::Role::registry},
        {"jdk.internal.ref.PhantomCleanable.prev", Field::Role::registry},
        {"jdk.internal.ref.PhantomCleanable.list", Field::Role::registry},
        {"jdk.internal.ref.PhantomCleanable.node", Field::Role::registry},
        // These only borrow, so that a cleaner's action, which has a copy of a native address, does not take
        // ownership away from the object that it cleans up after.
        {"jdk.internal.ref.Cleaner.thunk", Field::Role::borrower},
        {"jdk.internal.ref.CleanerImpl$PhantomCleanableRef.action", Field::Role::borrower},
        // The JVM's own record of the thread, from which most of its memory can be reached.
        {"java.lang.Thread.eetop", Field::Role::borrower}};
    for (const auto& [name, role] : roles) {
        if (field == name) return role;
    }
    return Field::Role::owner;
}

}  // namespace

std::string source_name(std::string_view signature) {
    if (signature.starts_with('[')) return source_name(signature.substr(1)) + "[]";
    if (const Primitive* primitive = primitive_of(signature)) return primitive->name;
    // After a dot, a hidden class has an address that differs from run to run.
    std::string name(signature.substr(1, signature.find_first_of(".;") - 1));
    std::ranges::replace(name, '/', '.');
    return name;
}

const Field& Class::field(jint index) const {
    static const Field* const unknown =
        new Field{"(unknown field)", "I", nullptr, false, Field::Role::owner, "(unknown static field)"};
    const size_t position = static_cast<size_t>(index) - interface_fields;
    return position < fields.size() ? *fields[position] : *unknown;
}

Classes::Classes(const Java& java, Tags& tags, const Geometry& geometry)
    : java_(java), tags_(tags), geometry_(geometry) {
    unknown_.tag = mi_hook_type("(a class that was being loaded)", MI_HOOK_OBJECT);
    jint count = 0;
    jclass* mirrors = nullptr;
    check(java.jvmti->GetLoadedClasses(&count, &mirrors), "GetLoadedClasses");
    for (jclass mirror : java.list(mirrors, count)) load(mirror);
}

Class& Classes::of(jlong tag) {
    const auto found = classes_.find(Tags::id_in(tag));
    return found != classes_.end() ? found->second : unknown_;
}

const Class* Classes::named(const std::string& name) const {
    const auto found =
        std::ranges::find_if(classes_, [&](const auto& entry) { return entry.second.name == name; });
    return found != classes_.end() ? &found->second : nullptr;
}

Class& Classes::load(jclass mirror) {
    const auto [entry, is_new] = classes_.try_emplace(tags_.id_of(java_, mirror));
    Class& loaded = entry->second;
    if (!is_new) {
        if (mirror != loaded.mirror) java_.jni->DeleteLocalRef(mirror);
        return loaded;
    }
    char* signature = nullptr;
    check(java_.jvmti->GetClassSignature(mirror, &signature, nullptr), "GetClassSignature");
    loaded.mirror = mirror;
    loaded.signature = java_.text(signature);
    loaded.name = source_name(loaded.signature);
    loaded.tag = mi_hook_type(loaded.name.c_str(), kind_of(loaded));
    if (loaded.signature[0] != '[') {
        load_fields(loaded);
        return loaded;
    }
    const Primitive* element = primitive_of(loaded.signature.substr(1));
    loaded.element_size = element != nullptr ? element->size : geometry_.reference;
    loaded.array_base =
        (geometry_.array_base + loaded.element_size - 1) / loaded.element_size * loaded.element_size;
    return loaded;
}

void Classes::load_fields(Class& loaded) {
    jint count = 0;
    jclass* interfaces = nullptr;
    const jvmtiError error = java_.jvmti->GetImplementedInterfaces(loaded.mirror, &count, &interfaces);
    if (error == JVMTI_ERROR_CLASS_NOT_PREPARED) return;
    check(error, "GetImplementedInterfaces");
    for (jclass mirror : java_.list(interfaces, count)) {
        const Class& implemented = load(mirror);
        loaded.interfaces.insert(&implemented);
        loaded.interfaces.insert(implemented.interfaces.begin(), implemented.interfaces.end());
    }
    if (jclass base = java_.jni->GetSuperclass(loaded.mirror)) {
        loaded.base = &load(base);
        loaded.level = loaded.base->level + 1;
        loaded.fields = loaded.base->fields;
        loaded.referents_root = loaded.base->referents_root;
        loaded.interfaces.insert(loaded.base->interfaces.begin(), loaded.base->interfaces.end());
    }
    for (const Class* implemented : loaded.interfaces)
        loaded.interface_fields += implemented->own_fields.size();
    if (loaded.name == "java.lang.ref.Reference") loaded.referents_root = cleaners_root;
    if (loaded.name == "java.lang.ref.SoftReference") loaded.referents_root = "soft references";
    if (loaded.name == "java.lang.ref.WeakReference") loaded.referents_root = "weak references";

    jfieldID* ids = nullptr;
    check(java_.jvmti->GetClassFields(loaded.mirror, &count, &ids), "GetClassFields");
    for (jfieldID id : java_.list(ids, count)) {
        char *name = nullptr, *type = nullptr;
        jint modifiers = 0;
        check(java_.jvmti->GetFieldName(loaded.mirror, id, &name, &type, nullptr), "GetFieldName");
        Field& field = loaded.own_fields.emplace_back(Field{java_.text(name), java_.text(type), id});
        check(java_.jvmti->GetFieldModifiers(loaded.mirror, id, &modifiers), "GetFieldModifiers");
        field.is_static = (modifiers & JVM_ACC_STATIC) != 0;
        field.role = role_of(loaded.name + "." + field.name);
        if (field.is_static) field.root = loaded.name + "." + field.name;
    }
    for (const Field& field : loaded.own_fields) loaded.fields.push_back(&field);
}

// Two loaders may each have a class of one name. If those differ, no one layout is right.
void Classes::describe_layouts() const {
    if (geometry_.header == 0) return;
    using Slot = std::tuple<std::string, std::string, uint32_t, uint32_t, uint32_t, bool>;
    std::map<mi_hook_tag, std::pair<bool, std::set<std::vector<Slot>>>> by_tag;
    for (const auto& [id, loaded] : classes_) {
        if (!loaded.has_instances ||
            (loaded.element_size == 0 && loaded.base == nullptr && loaded.name != "java.lang.Object"))
            continue;
        std::vector<Slot> slots;
        const auto add = [&](const std::string& name, const std::string& type, uint32_t offset,
                             uint32_t level) {
            const Primitive* primitive = primitive_of(type);
            slots.emplace_back(name, source_name(type), offset,
                               primitive != nullptr ? primitive->size : geometry_.reference, level,
                               primitive == nullptr);
        };
        if (loaded.element_size != 0) add("", loaded.signature.substr(1), loaded.array_base, 0);
        for (const Class* each = &loaded; each != nullptr; each = each->base) {
            for (const Field& field : each->own_fields) {
                if (!field.is_static) add(field.name, field.type, offset_of(field.id), each->level);
            }
        }
        by_tag[loaded.tag].first = loaded.element_size != 0;
        by_tag[loaded.tag].second.insert(std::move(slots));
    }
    for (const auto& [tag, found] : by_tag) {
        if (found.second.size() != 1) continue;
        std::vector<mi_hook_field> fields;
        for (const auto& [name, type, offset, size, level, is_reference] : *found.second.begin())
            fields.push_back({name.c_str(), type.c_str(), offset, size, level, is_reference});
        const mi_hook_layout layout{geometry_.header, geometry_.reference, geometry_.alignment,
                                    found.first,      fields.size(),       fields.data()};
        mi_hook_describe_layout(java_.runtime, tag, &layout);
    }
}

}  // namespace mi::jvm
