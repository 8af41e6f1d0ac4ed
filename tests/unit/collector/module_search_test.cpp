// The search for glibc 2.34, against dladdr.
#include "system/module_search.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <atomic>
#include <thread>

namespace mi::system {
namespace {

const link_map* by_dladdr(uintptr_t address) {
    Dl_info unused{};
    void* module = nullptr;
    return dladdr1(pointer_to(address), &unused, &module, RTLD_DL_LINKMAP) != 0
               ? static_cast<link_map*>(module)
               : nullptr;
}

TEST(ModuleSearch, FindsEveryKindOfModuleAndNothingElse) {
    learn_namespaces();
    void* apart = dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW);
    void* later = dlmopen(LM_ID_NEWLM, LIBM_SO, RTLD_NOW);
    void* plugin = dlopen(LIBRESOLV_SO, RTLD_NOW);
    for (const uintptr_t address :
         {reinterpret_cast<uintptr_t>(&by_dladdr), address_of(stdout), _r_debug.r_brk,
          getauxval(AT_SYSINFO_EHDR), address_of(dlsym(apart, "puts")), address_of(dlsym(later, "cbrt")),
          address_of(dlsym(plugin, "inet_net_pton"))}) {
        ASSERT_NE(by_dladdr(address), nullptr);
        EXPECT_EQ(search_loaders_lists(address).module, by_dladdr(address));
    }
    for (const uintptr_t address : {uintptr_t{0}, address_of(&apart), address_of(plugin)})
        EXPECT_EQ(search_loaders_lists(address).module, nullptr);
}

TEST(ModuleSearch, FindsAModuleBehindOnesThatComeAndGo) {
    std::atomic<uintptr_t> wanted{0};
    std::atomic<int> searches{0}, misses{0};
    const std::jthread searcher([&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); searches++) {
            const uintptr_t address = wanted;
            if (search_loaders_lists(address).module == nullptr && address != 0) misses++;
        }
    });
    const auto await_searches = [&] {
        for (const int before = searches; searches < before + 2;) std::this_thread::yield();
    };
    for (int round = 0; round < 300; round++) {
        void* ahead[] = {dlopen(LIBANL_SO, RTLD_NOW), dlopen(LIBUTIL_SO, RTLD_NOW)};
        void* behind = dlopen(LIBRESOLV_SO, RTLD_NOW);
        wanted = address_of(dlsym(behind, "inet_net_pton"));
        ASSERT_NE(wanted, 0);
        for (void* module : ahead) dlclose(module);
        wanted = 0;
        await_searches();
        dlclose(behind);
    }
    EXPECT_EQ(misses, 0);
}

}  // namespace
}  // namespace mi::system
