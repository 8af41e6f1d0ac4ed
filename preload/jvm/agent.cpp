// libmi-jvm.so: a JVMTI agent that describes the Java heap before each snapshot. Its thread attaches to the
// JVM at start-up, because attaching allocates Java objects, and a snapshot is most needed when the heap is
// full.
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "control/setting_values.h"
#include "jvm/exit_label.h"
#include "threads.h"
#include "walk.h"

namespace mi::jvm {
namespace {

// This must cover a full garbage collection, which is slow on a large heap and comes before the description
// starts to grow.
constexpr unsigned patience_ms = 120'000;

void complain(const char* what, const char* detail = "") { std::fprintf(stderr, "mi: %s%s\n", what, detail); }

bool is_switched_on(const char* setting) {
    const char* value = std::getenv(setting);
    return value != nullptr && control::parse_switch(value).value_or(0) != 0;
}

class Agent {
public:
    Agent(JavaVM* vm, bool keeps_tags) : vm_(vm), keeps_tags_(keeps_tags) {}

    void start(jvmtiEnv* jvmti, JNIEnv* jni) {
        // Outside the program's thread groups, it is in none of their counts.
        jint count = 0;
        jthreadGroup* groups = nullptr;
        if (jvmti->GetTopThreadGroups(&count, &groups) == JVMTI_ERROR_NONE && count > 0)
            group_ = jni->NewGlobalRef(groups[0]);
        jvmti->Deallocate(reinterpret_cast<unsigned char*>(groups));
        has_thread_ = pthread_create(&thread_, nullptr, serve, this) == 0;
        if (has_thread_) has_started_.wait(false);
        if (runtime_ == 0) complain("the Java agent cannot start, so snapshots will lack the Java heap");
    }

    // Takes the exit snapshot now, since the JVM is gone by the time the process exits. Then ends our thread,
    // since the JVM waits a while for any thread that is still attached.
    void before_jvm_exit() {
        if (runtime_ != 0 && is_wanted_at_exit_) mi_hook_snapshot(jvm_agent::exit_label);
        if (runtime_ != 0) mi_hook_leave(runtime_);
        timespec limit{};
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec++;
        if (has_thread_) pthread_timedjoin_np(thread_, nullptr, &limit);
    }

private:
    static void* serve(void* self) {
        Agent& agent = *static_cast<Agent*>(self);
        pthread_setname_np(pthread_self(), "mi-jvm");
        if (agent.attach())
            agent.runtime_ = mi_hook_before_snapshot([](void* each) { static_cast<Agent*>(each)->prepare(); },
                                                     nullptr, self, patience_ms);
        agent.has_started_ = true;
        agent.has_started_.notify_one();
        while (mi_hook_poll(agent.runtime_, -1) >= 0) agent.finish();
        if (agent.jni_ != nullptr) agent.vm_->DetachCurrentThread();
        return nullptr;
    }

    bool attach() noexcept {
        char name[] = "Memory Inspector";
        JavaVMAttachArgs arguments{JNI_VERSION_1_8, name, group_};
        if (vm_->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni_), &arguments) != JNI_OK)
            return false;
        try {
            geometry_ = measure_geometry(with_jvmti());
            return true;
        } catch (const std::exception&) {
            return false;
        }
    }

    Java with_jvmti() {
        if (jvmti_ == nullptr && vm_->GetEnv(reinterpret_cast<void**>(&jvmti_), JVMTI_VERSION_1_2) != JNI_OK)
            throw std::runtime_error("the JVM has no JVMTI");
        return {jni_, jvmti_, runtime_};
    }

    void prepare() noexcept {
        // We hold a few local references for each class. Unless they are reserved, -Xcheck:jni prints a
        // warning for every 33.
        constexpr jint most_local_references = 65536;
        try {
            mi_hook_overhead(runtime_);
            const Java java = with_jvmti();
            has_frame_ =
                jni_->PushLocalFrame(most_local_references) == JNI_OK || jni_->PushLocalFrame(1) == JNI_OK;
            jvmtiCapabilities capabilities{};
            capabilities.can_tag_objects = 1;
            check(jvmti_->AddCapabilities(&capabilities), "AddCapabilities");
            // Collect before suspending the threads: a suspended one may be in a JNI critical region, which
            // blocks collection.
            check(jvmti_->ForceGarbageCollection(), "ForceGarbageCollection");
            // HotSpot rehashes the tags of moved objects at the next lookup. Trigger that now, while Java
            // threads can still run.
            jlong unused = 0;
            jvmti_->GetTag(group_, &unused);
            suspension_.emplace(java).suspend_all();
            describe_java_heap(java, tags_, geometry_);
        } catch (const std::exception& error) {
            mi_hook_give_up(runtime_);
            complain("the snapshot lacks the Java heap: ", error.what());
        }
    }

    // After the process has been copied.
    void finish() {
        suspension_.reset();
        if (std::exchange(has_frame_, false)) jni_->PopLocalFrame(nullptr);
        if (!keeps_tags_ && jvmti_ != nullptr) std::exchange(jvmti_, nullptr)->DisposeEnvironment();
    }

    JavaVM* const vm_;
    const bool keeps_tags_;
    const bool is_wanted_at_exit_ = is_switched_on("MI_AT_EXIT");
    std::atomic<mi_hook_runtime> runtime_{0};
    std::atomic<bool> has_started_{false};
    jobject group_ = nullptr;
    pthread_t thread_{};
    bool has_thread_ = false;

    // These belong to the agent's thread.
    JNIEnv* jni_ = nullptr;
    jvmtiEnv* jvmti_ = nullptr;
    bool has_frame_ = false;
    Tags tags_;
    Geometry geometry_;
    std::optional<Suspension> suspension_;
};

// Never destroyed: its thread may run while the process exits.
Agent* agent = nullptr;

// Whatever goes wrong, the JVM runs on.
jint load(JavaVM* vm, const char* options, bool is_running) {
    static std::atomic<bool> is_loaded{false};
    if (is_loaded.exchange(true)) return JNI_OK;
    if (mi_hook_active() == 0) {
        complain("libmi.so is not loaded, so the Java agent does nothing; start java with `mi run`");
        return JNI_OK;
    }
    const std::string_view option = options != nullptr ? options : "";
    if (!option.empty() && option != "forget")
        complain("the Java agent ignores the unknown option ", options);
    jvmtiEnv* events = nullptr;
    agent = new (std::nothrow) Agent(vm, option != "forget");
    if (agent == nullptr || vm->GetEnv(reinterpret_cast<void**>(&events), JVMTI_VERSION_1_2) != JNI_OK) {
        complain("the Java agent cannot use JVMTI, so snapshots will lack the Java heap");
        return JNI_OK;
    }
    jvmtiEventCallbacks callbacks{};
    callbacks.VMInit = [](jvmtiEnv* jvmti, JNIEnv* jni, jthread) { agent->start(jvmti, jni); };
    callbacks.VMDeath = [](jvmtiEnv*, JNIEnv*) { agent->before_jvm_exit(); };
    events->SetEventCallbacks(&callbacks, sizeof callbacks);
    for (const jvmtiEvent event : {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH})
        events->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    if (JNIEnv* jni = nullptr;
        is_running && vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) == JNI_OK)
        agent->start(events, jni);
    return JNI_OK;
}

}  // namespace
}  // namespace mi::jvm

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
    return mi::jvm::load(vm, options, false);
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
    return mi::jvm::load(vm, options, true);
}
