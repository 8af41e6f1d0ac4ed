// FollowReferences reports each reference once, on the JVM's own thread and with the heap frozen. An object
// is described when the first reference to it is seen.
#include "walk.h"

#include <unordered_set>

#include "classes.h"
#include "threads.h"

namespace mi::jvm {
namespace {

bool may_be_address(jlong value) { return value % 8 == 0 && value >> 32 != 0 && value >> 47 == 0; }
const void* as_address(jlong value) { return reinterpret_cast<const void*>(value); }

class Walk {
public:
    Walk(const Java& java, Tags& tags, const Geometry& geometry)
        : java_(java),
          runtime_(java.runtime),
          tags_(tags),
          classes_(java, tags, geometry),
          threads_(name_threads(java, tags)) {}

    void run() {
        describe_mirrors();
        find_box_caches();
        jvmtiHeapCallbacks callbacks{};
        callbacks.heap_reference_callback = on_reference;
        callbacks.primitive_field_callback = on_number;
        callbacks.array_primitive_value_callback = on_numbers;
        callbacks.string_primitive_value_callback = on_string;
        check(java_.jvmti->FollowReferences(0, nullptr, nullptr, &callbacks, this), "FollowReferences");
        if (has_failed_) throw std::bad_alloc();
        describe_locals();
        classes_.describe_layouts();
    }

private:
    struct Local {
        Id thread, target;
        jmethodID method;
    };

    // No exception may pass through the JVM.
    template <class Step>
    static jint guarded(void* walk, Step step) noexcept {
        Walk& self = *static_cast<Walk*>(walk);
        try {
            // The JVM allocates for each tag, on this thread.
            if (!std::exchange(self.has_started_, true)) mi_hook_overhead(self.runtime_);
            step(self);
            return JVMTI_VISIT_OBJECTS;
        } catch (const std::bad_alloc&) {
            self.has_failed_ = true;
            return JVMTI_VISIT_ABORT;
        }
    }

    static jint on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong class_tag,
                             jlong source_class_tag, jlong size, jlong* tag, jlong* source_tag, jint length,
                             void* walk) {
        return guarded(walk, [&](Walk& self) {
            if (self.tags_.is_first_sight(*tag))
                self.describe_object(Tags::id_in(*tag), class_tag, size, length);
            source_tag == nullptr ? self.describe_root(kind, info, Tags::id_in(*tag))
                                  : self.describe_edge(kind, info, *source_tag, source_class_tag, *tag);
        });
    }

    static jint on_number(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong class_tag,
                          jlong* tag, jvalue value, jvmtiPrimitiveType type, void* walk) {
        if (type != JVMTI_PRIMITIVE_TYPE_LONG || !may_be_address(value.j)) return 0;
        return guarded(walk, [&](Walk& self) {
            const bool is_static = kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD;
            const Class& owner = self.classes_.of(is_static ? *tag : class_tag);
            const Field& field = owner.field(info->field.index);
            if (is_static) {
                mi_hook_describe_root(self.runtime_, field.root.c_str(), nullptr, as_address(value.j),
                                      MI_HOOK_ADDRESS);
            } else {
                // A Reference with a native address is a cleaner that the program wrote itself, so it only
                // borrows.
                const bool borrows = field.role == Field::Role::borrower || owner.referents_root != nullptr;
                self.edge(*tag, field.name.c_str(), 0, as_address(value.j),
                          borrows ? MI_HOOK_BORROW : MI_HOOK_ADDRESS);
            }
        });
    }

    // A long[] may have stale elements past those in use.
    static jint on_numbers(jlong /*class_tag*/, jlong /*size*/, jlong* tag, jint count,
                           jvmtiPrimitiveType type, const void* elements, void* walk) {
        for (jint index = 0; type == JVMTI_PRIMITIVE_TYPE_LONG && index < count; index++) {
            const jlong value = static_cast<const jlong*>(elements)[index];
            if (may_be_address(value))
                static_cast<Walk*>(walk)->edge(*tag, nullptr, index, as_address(value), MI_HOOK_BORROW);
        }
        return 0;
    }

    static jint on_string(jlong /*class_tag*/, jlong /*size*/, jlong* tag, const jchar* characters,
                          jint length, void* walk) {
        mi_hook_describe_contents(static_cast<Walk*>(walk)->runtime_, mi_hook_id(Tags::id_in(*tag)),
                                  characters, static_cast<size_t>(length) * sizeof(jchar));
        return 0;
    }

    void edge(jlong source, const char* field, size_t index, const void* target,
              mi_hook_hold hold = MI_HOOK_REF) const {
        mi_hook_describe_edge(runtime_, mi_hook_id(Tags::id_in(source)), field, index, target, hold);
    }
    void root(const char* name, Id target, mi_hook_hold hold = MI_HOOK_REF,
              const char* field = nullptr) const {
        mi_hook_describe_root(runtime_, name, field, mi_hook_id(target), hold);
    }

    void describe_object(Id id, jlong class_tag, jlong size, jint length) {
        Class& type = classes_.of(class_tag);
        type.has_instances = true;
        const size_t used =
            type.element_size != 0 ? type.array_base + size_t{type.element_size} * length : size;
        mi_hook_describe_object(runtime_, mi_hook_id(id), type.tag, size, used);
    }

    void describe_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, Id target) {
        switch (kind) {
            case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
                return locals_.push_back(
                    {Tags::id_in(info->stack_local.thread_tag), target, info->stack_local.method});
            case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
                return locals_.push_back(
                    {Tags::id_in(info->jni_local.thread_tag), target, info->jni_local.method});
            case JVMTI_HEAP_REFERENCE_THREAD:
                return locals_.push_back({target, target, nullptr});
            case JVMTI_HEAP_REFERENCE_JNI_GLOBAL:
                return root("JNI global references", target);
            default:
                // Such as preallocated errors, or what a compiler is looking at.
                if (!classes_.all().contains(target)) root("JVM internals", target, MI_HOOK_BORROW);
        }
    }

    void describe_edge(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong source,
                       jlong source_class, jlong tag) {
        const Id target = Tags::id_in(tag);
        switch (kind) {
            case JVMTI_HEAP_REFERENCE_FIELD:
                return describe_field(source, classes_.of(source_class), info->field.index, target);
            case JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT:
                if (box_caches_.contains(Tags::id_in(source))) root("cached boxes", target, MI_HOOK_BORROW);
                return edge(source, nullptr, info->array.index, mi_hook_id(target));
            case JVMTI_HEAP_REFERENCE_STATIC_FIELD:
                return root(classes_.of(source).field(info->field.index).root.c_str(), target);
            case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
            case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
                return edge(source, "(local)", 0, mi_hook_id(target));  // of a virtual thread
            case JVMTI_HEAP_REFERENCE_CONSTANT_POOL:
            case JVMTI_HEAP_REFERENCE_SIGNERS:
            case JVMTI_HEAP_REFERENCE_PROTECTION_DOMAIN:
                if (!classes_.all().contains(target)) edge(source, "(constant)", 0, mi_hook_id(target));
                return;
            default:
                // To a class or its loader. Those are held through the root of all classes, unless they are
                // new.
                if (kind == JVMTI_HEAP_REFERENCE_CLASS_LOADER || classes_.all().contains(target)) return;
                root(class_root, target);
        }
    }

    void describe_field(jlong source, const Class& type, jint index, Id target) {
        const Field& field = type.field(index);
        const char* name = field.name.c_str();
        if (field.role == Field::Role::owner || field.role == Field::Role::borrower)
            return edge(source, name, 0, mi_hook_id(target),
                        field.role == Field::Role::owner ? MI_HOOK_REF : MI_HOOK_BORROW);
        // An object that only such references lead to is not owned by them, but is not leaked either, so a
        // root borrows it.
        root(field.role == Field::Role::referent ? type.referents_root : cleaners_root, target,
             MI_HOOK_BORROW, type.name.c_str());
        edge(source, name, 0, mi_hook_id(target), MI_HOOK_WEAK);
    }

    // Describes a Class object (a "mirror"). FollowReferences leaves out its fields, so we read them through
    // JNI, and the walk then finds their targets among this thread's JNI references.
    void describe_mirror(jobject mirror, const Class& mirrors) {
        const Id id = tags_.id_of(java_, mirror);
        root(class_root, id);
        for (const Field& field : mirrors.own_fields) {
            if (field.is_static || (field.type[0] != 'L' && field.type[0] != '[')) continue;
            if (jobject target = java_.jni->GetObjectField(mirror, field.id))
                mi_hook_describe_edge(runtime_, mi_hook_id(id), field.name.c_str(), 0,
                                      mi_hook_id(tags_.id_of(java_, target)), MI_HOOK_REF);
        }
    }

    // The mirrors of primitive types are not among the loaded classes, so they are found through fields such
    // as Integer.TYPE.
    void describe_mirrors() {
        const Class& mirrors = *classes_.named("java.lang.Class");
        for (const auto& [id, loaded] : classes_.all()) {
            describe_mirror(loaded.mirror, mirrors);
            for (const Field& field : loaded.own_fields) {
                if (field.name != "TYPE" || !field.root.starts_with("java.lang.") ||
                    field.type != mirrors.signature)
                    continue;
                if (jobject primitive = java_.jni->GetStaticObjectField(loaded.mirror, field.id))
                    describe_mirror(primitive, mirrors);
            }
        }
    }

    void find_box_caches() {
        for (const std::string box : {"Byte", "Short", "Character", "Integer", "Long"}) {
            const Class* cache =
                classes_.named(std::string("java.lang.").append(box).append("$").append(box).append("Cache"));
            if (cache == nullptr) continue;
            for (const Field& field : cache->own_fields) {
                jobject array = field.is_static && field.type[0] == '['
                                    ? java_.jni->GetStaticObjectField(cache->mirror, field.id)
                                    : nullptr;
                if (array != nullptr) box_caches_.insert(tags_.id_of(java_, array));
            }
        }
    }

    // Empty if there is no frame, or its class is gone.
    std::string frame_name(jmethodID method) {
        char* name = nullptr;
        jclass owner = nullptr;
        jlong tag = 0;
        if (method == nullptr || java_.jvmti->GetMethodDeclaringClass(method, &owner) != JVMTI_ERROR_NONE)
            return "";
        check(java_.jvmti->GetTag(owner, &tag), "GetTag");
        java_.jni->DeleteLocalRef(owner);
        check(java_.jvmti->GetMethodName(method, &name, nullptr, nullptr), "GetMethodName");
        return "local in " + classes_.of(tag).name + "." + java_.text(name);
    }

    void describe_locals() {
        std::unordered_map<jmethodID, std::string> frames;
        for (const auto& [thread, target, method] : locals_) {
            const auto named = threads_.find(thread);
            if (named != threads_.end() && named->second.empty()) {
                root("JVM internals", target, MI_HOOK_BORROW);
                continue;
            }
            const auto [frame, is_new] = frames.try_emplace(method);
            if (is_new) frame->second = frame_name(method);
            root(named != threads_.end() ? named->second.c_str() : "other Java threads", target, MI_HOOK_REF,
                 frame->second.c_str());
        }
    }

    static constexpr const char* class_root = "loaded classes";

    const Java& java_;
    const mi_hook_runtime runtime_;
    Tags& tags_;
    Classes classes_;
    const std::unordered_map<Id, std::string> threads_;
    std::unordered_set<Id> box_caches_;
    std::vector<Local> locals_;
    bool has_started_ = false, has_failed_ = false;
};

}  // namespace

void describe_java_heap(const Java& java, Tags& tags, const Geometry& geometry) {
    tags.start_walk();
    Walk(java, tags, geometry).run();
    for (const std::span heap : heap_ranges(java))
        mi_hook_describe_heap(java.runtime, heap.data(), heap.size());
}

}  // namespace mi::jvm
