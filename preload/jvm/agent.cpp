// libmi-jvm.so: a JVMTI agent that describes the Java heap before each snapshot. Its thread sleeps outside
// the JVM, and is attached only while a snapshot is taken.
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "threads.h"
#include "walk.h"

namespace mi::jvm {
namespace {

// The collection comes before the first sign of life, and takes long on a large heap.
constexpr unsigned patience_ms = 120'000;

void complain(const char* what, const char* detail = "") { std::fprintf(stderr, "mi: %s%s\n", what, detail); }

class Agent {
public:
    Agent(JavaVM* vm, bool keeps_tags) : vm_(vm), keeps_tags_(keeps_tags) {}

    void start() {
        pthread_t thread{};
        runtime_ = mi_hook_before_snapshot([](void* self) { static_cast<Agent*>(self)->prepare(); }, nullptr,
                                           this, patience_ms);
        if (runtime_ != 0 && pthread_create(&thread, nullptr, serve, this) == 0) {
            pthread_setname_np(thread, "mi-jvm");
            pthread_detach(thread);
            // Until it has polled, mi_hook_snapshot would run the callback on this thread.
            has_polled_.wait(false);
            return;
        }
        stop();
        complain("the Java agent cannot start, so snapshots will lack the Java heap");
    }

    // When the process exits, the JVM is gone.
    void before_jvm_exit() {
        const char* at_exit = std::getenv("MI_AT_EXIT");
        if (runtime_ != 0 && at_exit != nullptr && at_exit == std::string_view("1"))
            mi_hook_snapshot("JVM exit");
        stop();
    }

private:
    static void* serve(void* self) {
        Agent& agent = *static_cast<Agent*>(self);
        for (int outcome = 0, wait_ms = 0; outcome >= 0; wait_ms = -1) {
            outcome = mi_hook_poll(agent.runtime_, wait_ms);
            agent.finish();
            agent.has_polled_ = true;
            agent.has_polled_.notify_one();
        }
        return nullptr;
    }

    void stop() {
        if (const mi_hook_runtime runtime = runtime_.exchange(0)) mi_hook_leave(runtime);
    }

    void prepare() noexcept {
        try {
            mi_hook_overhead(runtime_);
            const Java java = attach();
            if (!geometry_) geometry_ = measure_geometry(java);
            // Not with threads suspended: one of them may be in a JNI critical region, which holds
            // collections up.
            check(java.jvmti->ForceGarbageCollection(), "ForceGarbageCollection");
            suspension_.emplace(java).suspend_all();
            describe_java_heap(java, tags_, *geometry_);
        } catch (const std::exception& error) {
            mi_hook_give_up(runtime_);
            complain("the snapshot lacks the Java heap: ", error.what());
        }
    }

    Java attach() {
        JNIEnv* jni = nullptr;
        char name[] = "Memory Inspector";
        JavaVMAttachArgs arguments{JNI_VERSION_1_8, name, nullptr};
        is_attached_ = vm_->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&jni), &arguments) == JNI_OK;
        if (!is_attached_) throw std::runtime_error("the JVM has no room for another thread");
        if (jvmti_ == nullptr && vm_->GetEnv(reinterpret_cast<void**>(&jvmti_), JVMTI_VERSION_1_2) != JNI_OK)
            throw std::runtime_error("the JVM has no JVMTI");
        jvmtiCapabilities capabilities{};
        capabilities.can_tag_objects = 1;
        check(jvmti_->AddCapabilities(&capabilities), "AddCapabilities");
        // There are a few for each class. With -Xcheck:jni, the JVM would print a warning for each 33.
        constexpr jint most_local_references = 65536;
        if (jni->EnsureLocalCapacity(most_local_references) != JNI_OK) jni->ExceptionClear();
        return {jni, jvmti_, runtime_};
    }

    // After the process has been copied.
    void finish() {
        suspension_.reset();
        if (!keeps_tags_ && jvmti_ != nullptr) std::exchange(jvmti_, nullptr)->DisposeEnvironment();
        if (std::exchange(is_attached_, false)) vm_->DetachCurrentThread();
    }

    JavaVM* const vm_;
    const bool keeps_tags_;
    std::atomic<mi_hook_runtime> runtime_{0};
    std::atomic<bool> has_polled_{false};

    // These belong to the agent's thread.
    jvmtiEnv* jvmti_ = nullptr;
    bool is_attached_ = false;
    Tags tags_;
    std::optional<Geometry> geometry_;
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
    callbacks.VMInit = [](jvmtiEnv*, JNIEnv*, jthread) { agent->start(); };
    callbacks.VMDeath = [](jvmtiEnv*, JNIEnv*) { agent->before_jvm_exit(); };
    events->SetEventCallbacks(&callbacks, sizeof callbacks);
    for (const jvmtiEvent event : {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH})
        events->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
    if (is_running) agent->start();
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
