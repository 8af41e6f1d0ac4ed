#include "threads.h"

#include <algorithm>

namespace mi::jvm {
namespace {

jvmtiCapabilities suspending() {
    jvmtiCapabilities capabilities{};
    capabilities.can_suspend = 1;
    return capabilities;
}

std::vector<jthread> all_threads(const Java& java) {
    jint count = 0;
    jthread* threads = nullptr;
    check(java.jvmti->GetAllThreads(&count, &threads), "GetAllThreads");
    return java.list(threads, count);
}

jthread own_thread(const Java& java) {
    jthread self = nullptr;
    check(java.jvmti->GetCurrentThread(&self), "GetCurrentThread");
    return self;
}

}  // namespace

// A thread may start another just before it stops, so this goes on until a pass finds none.
void Suspension::suspend_all() {
    const jvmtiCapabilities capabilities = suspending();
    if (java_.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) return;
    constexpr int most_passes = 20;
    jthread self = own_thread(java_);
    size_t before = SIZE_MAX;
    for (int pass = 0; pass < most_passes && std::exchange(before, suspended_.size()) != suspended_.size();
         pass++) {
        const std::vector<jthread> threads = all_threads(java_);
        suspended_.reserve(suspended_.size() + threads.size());
        for (jthread thread : threads) {
            if (java_.jni->IsSameObject(thread, self) == JNI_FALSE &&
                java_.jvmti->SuspendThread(thread) == JVMTI_ERROR_NONE)
                suspended_.push_back(thread);
        }
    }
}

Suspension::~Suspension() {
    for (jthread thread : suspended_) java_.jvmti->ResumeThread(thread);
    const jvmtiCapabilities capabilities = suspending();
    java_.jvmti->RelinquishCapabilities(&capabilities);
}

std::unordered_map<Id, std::string> name_threads(const Java& java, Tags& tags) {
    std::vector<std::pair<Id, std::string>> threads;
    for (jthread thread : all_threads(java)) {
        jvmtiThreadInfo info{};
        check(java.jvmti->GetThreadInfo(thread, &info), "GetThreadInfo");
        threads.emplace_back(tags.id_of(java, thread), "Java thread " + java.text(info.name));
    }
    // If several threads have the same name, the one that was seen first keeps it, and the others get a
    // number.
    std::ranges::sort(threads);
    std::unordered_map<std::string, int> uses;
    std::unordered_map<Id, std::string> names;
    for (const auto& [id, name] : threads)
        names[id] = ++uses[name] == 1 ? name : name + " #" + std::to_string(uses[name]);
    names[tags.id_of(java, own_thread(java))] = "";
    return names;
}

}  // namespace mi::jvm
