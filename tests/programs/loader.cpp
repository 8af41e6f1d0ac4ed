// The dynamic loader. Plugins are found through this program's $ORIGIN.
#include <dlfcn.h>
#include <iconv.h>
#include <link.h>
#include <pthread.h>

#include <mutex>

#include "host.h"

void* g_from_first;
void* g_from_second;
void* g_early;

NOINLINE void allocate_before_main() {
    for (int i = 0; i < 64; i++) pthread_atfork(churn, churn, churn);
    REQUIRE(dlsym(RTLD_DEFAULT, "nothing_has_this_name") == nullptr);
    g_early = keep(malloc(2222));
}

namespace {

[[gnu::section(".preinit_array"), gnu::used]] void (*const before_constructors)() = allocate_before_main;

[[gnu::destructor]] void allocate_after_main() { free(realloc(g_early, 100000)); }

class Plugin {
public:
    explicit Plugin(const char* name, int flags = 0) : handle_(dlopen(name, RTLD_NOW | flags)) {
        REQUIRE(handle_ != nullptr);
    }
    ~Plugin() { REQUIRE(dlclose(handle_) == 0); }

    template <class Result, class... Arguments>
    Result call(const char* name, Arguments... values) const {
        return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(values...);
    }

private:
    void* handle_;
};

void outside_main() {
    REQUIRE(program_invocation_short_name == std::string_view("loader") && getenv("PATH") != nullptr);
    repeat(churn);
}

void one_plugin_replaces_another() {
    for (int round = 0; round < 3; round++) {
        free(g_from_first);
        free(g_from_second);
        g_from_first = Plugin("libfirst_plugin.so").call<void*>("make_in_first", size_t{1111});
        g_from_second = Plugin("libother_plugin.so").call<void*>("make_in_other", size_t{3333});
    }
    hold();
}

void plugins_on_other_threads() {
    const auto use = [](const char* name, const char* function) {
        const Plugin plugin(name);
        *plugin.call<void**>("plugin_slot") = nullptr;
        free(plugin.call<void*>(function, size_t{64}));
        REQUIRE(plugin.call<bool>("plugin_throws_and_catches"));
    };
    const Background loaders{[&] { use("libfirst_plugin.so", "make_in_first"); },
                             [&] { use("libother_plugin.so", "make_in_other"); },
                             [] { iconv_close(iconv_open("UTF-16", "ISO-8859-2")); }};
    repeat(churn);
}

void deep_binding() {
    const Plugin plugin("libfirst_plugin.so", RTLD_DEEPBIND);
    g_from_first = plugin.call<void*>("make_in_first", size_t{1111});
    repeat([&] {
        plugin.call<void>("plugin_free", strdup("from the program"));
        auto* text = plugin.call<char*>("plugin_realloc", strdup("grown"), size_t{9000});
        REQUIRE(text == std::string_view("grown"));
        free(text);
    });
}

void separate_namespace() {
    void* plugin = dlmopen(LM_ID_NEWLM, "libfirst_plugin.so", RTLD_NOW);
    REQUIRE(plugin != nullptr);
    repeat([plugin] { REQUIRE(reinterpret_cast<bool (*)()>(dlsym(plugin, "plugin_throws_and_catches"))()); });
}

void lock_inside_module_walk() {
    static std::mutex mutex;
    const auto visit = [](dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
        REQUIRE(strstr(module->dlpi_name, "libunwind") == nullptr);
        const std::lock_guard guard(mutex);
        churn();
        return 0;
    };
    const Background walker{[&] { dl_iterate_phdr(visit, nullptr); }};
    repeat([] {
        std::thread([] {
            const std::lock_guard guard(mutex);
            churn();
        }).join();
    });
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(outside_main), SCENARIO(one_plugin_replaces_another),
                                SCENARIO(plugins_on_other_threads), SCENARIO(deep_binding),
                                SCENARIO(separate_namespace), SCENARIO(lock_inside_module_walk)});
}
