// What the agent's parts share. All of it is for the agent's own thread, while that is attached to the JVM.
#pragma once

#include <jvmti.h>
#include <mi/hooks.h>

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace mi::jvm {

inline void check(jvmtiError error, const char* call) {
    if (error != JVMTI_ERROR_NONE)
        throw std::runtime_error(std::string(call) + " gave JVMTI error " + std::to_string(error));
}

struct Java {
    JNIEnv* jni;
    jvmtiEnv* jvmti;
    mi_hook_runtime runtime;

    // These two take over memory that JVMTI has allocated.
    template <class Item>
    std::vector<Item> list(Item* items, jint count) const {
        std::vector<Item> copy(items, items + count);
        jvmti->Deallocate(reinterpret_cast<unsigned char*>(items));
        return copy;
    }
    std::string text(char* characters) const {
        std::string copy = characters != nullptr ? characters : "";
        jvmti->Deallocate(reinterpret_cast<unsigned char*>(characters));
        return copy;
    }

    // Throws if the JNI call that gave `value` has failed.
    template <class Value>
    Value checked(Value value, const char* call) const {
        if (jni->ExceptionCheck() == JNI_FALSE) return value;
        jni->ExceptionClear();
        throw std::runtime_error(std::string(call) + " failed");
    }
};

}  // namespace mi::jvm
