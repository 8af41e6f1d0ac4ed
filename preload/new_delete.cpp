// Every form of operator new and delete. An allocator library's own versions would otherwise bypass our
// malloc.
//
// A program may replace only some forms. The standard then requires the others to call those, so ours do.
// When memory runs out, we call the C++ runtime's version, which knows the new_handler, and can throw and
// catch.
#include <link.h>

#include <new>

#include "heap.h"
#include "next.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/message.h"

using std::align_val_t;
using std::nothrow_t;

namespace {

using namespace mi;

enum Form {
    plain,
    aligned,
    plain_nothrow,
    aligned_nothrow,
    array_nothrow,
    aligned_array_nothrow,
    form_count
};
constexpr const char* symbols[form_count] = {"_Znwm",
                                             "_ZnwmSt11align_val_t",
                                             "_ZnwmRKSt9nothrow_t",
                                             "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                             "_ZnamRKSt9nothrow_t",
                                             "_ZnamSt11align_val_tRKSt9nothrow_t"};

bool nothing_is_replaced = false;
// The forms of a C++ runtime that was loaded at start-up, and so is never unloaded.
uintptr_t lasting_forms[form_count];

// dlsym would miss a runtime that a plugin has loaded locally, and needs memory, which may have run out.
uintptr_t search_runtime(Form form) {
    struct Search {
        const char* symbol;
        uintptr_t found;
    } search{symbols[form], 0};
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* argument) {
            auto& each = *static_cast<Search*>(argument);
            const link_map* module = system::module_at(system::address_of(info->dlpi_phdr));
            if (module != nullptr && module != &system::own_module() && module->l_prev != nullptr &&
                system::find_definition(*module, "_ZSt15get_new_handlerv") != 0) {
                each.found = system::find_definition(*module, each.symbol);
            }
            return each.found != 0 ? 1 : 0;
        },
        &search);
    return search.found;
}

template <class... Arguments>
void* ask_runtime(Form form, Arguments... arguments) {
    const uintptr_t function = lasting_forms[form] != 0 ? lasting_forms[form] : search_runtime(form);
    if (function != 0) return reinterpret_cast<void* (*)(Arguments...)>(function)(arguments...);
    if (form >= plain_nothrow) return nullptr;
    system::report("operator new failed, and there is no C++ runtime to throw std::bad_alloc");
    abort();
}

void* allocate_aligned(size_t size, align_val_t alignment, unwind::Caller caller) {
    const auto bytes = static_cast<size_t>(alignment);
    if (!std::has_single_bit(bytes)) return nullptr;
    return ledger::allocate(size, preload::alignment_flags(bytes), unwind::capture(caller));
}

void* new_or_null(Form form, size_t size, const nothrow_t& tag, unwind::Caller caller) {
    void* block = nothing_is_replaced ? ledger::allocate(size, unwind::capture(caller)) : nullptr;
    return block != nullptr ? block : ask_runtime(form, size, &tag);
}

void* new_or_null(Form form, size_t size, align_val_t alignment, const nothrow_t& tag,
                  unwind::Caller caller) {
    void* block = nothing_is_replaced ? allocate_aligned(size, alignment, caller) : nullptr;
    return block != nullptr ? block : ask_runtime(form, size, alignment, &tag);
}

template <class... Arguments>
bool is_ours(void* (*form)(Arguments...)) {
    return system::module_at(reinterpret_cast<uintptr_t>(form)) == &system::own_module();
}

}  // namespace

void preload::examine_operator_new() {
    nothing_is_replaced = malloc_is_ours && is_ours<size_t>(operator new) &&
                          is_ours<size_t>(operator new[]) && is_ours<size_t, align_val_t>(operator new) &&
                          is_ours<size_t, align_val_t>(operator new[]);
    for (int form = plain_nothrow; form < form_count && !nothing_is_replaced; form++) {
        lasting_forms[form] = search_runtime(static_cast<Form>(form));
    }
}

MI_EXPORT void* operator new(size_t size) {
    void* block = preload::malloc_is_ours ? ledger::allocate(size, unwind::capture(MI_CALLER()))
                                          : malloc(std::max<size_t>(size, 1));
    return block != nullptr ? block : ask_runtime(plain, size);
}

MI_EXPORT void* operator new(size_t size, align_val_t alignment) {
    const auto bytes = static_cast<size_t>(alignment);
    void* block =
        preload::malloc_is_ours
            ? allocate_aligned(size, alignment, MI_CALLER())
            : aligned_alloc(bytes, std::max(size, (std::max<size_t>(size, 1) + bytes - 1) & ~(bytes - 1)));
    return block != nullptr ? block : ask_runtime(aligned, size, alignment);
}

MI_EXPORT void* operator new[](size_t size) { return operator new(size); }
MI_EXPORT void* operator new[](size_t size, align_val_t alignment) { return operator new(size, alignment); }

MI_EXPORT void* operator new(size_t size, const nothrow_t& tag) noexcept {
    return new_or_null(plain_nothrow, size, tag, MI_CALLER());
}
MI_EXPORT void* operator new[](size_t size, const nothrow_t& tag) noexcept {
    return new_or_null(array_nothrow, size, tag, MI_CALLER());
}
MI_EXPORT void* operator new(size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
    return new_or_null(aligned_nothrow, size, alignment, tag, MI_CALLER());
}
MI_EXPORT void* operator new[](size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
    return new_or_null(aligned_array_nothrow, size, alignment, tag, MI_CALLER());
}

MI_EXPORT void operator delete(void* block) noexcept { free(block); }
MI_EXPORT void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
MI_EXPORT void operator delete(void* block, const nothrow_t& /*tag*/) noexcept { operator delete(block); }
MI_EXPORT void operator delete[](void* block) noexcept { operator delete(block); }
MI_EXPORT void operator delete[](void* block, size_t /*size*/) noexcept { operator delete[](block); }
MI_EXPORT void operator delete[](void* block, const nothrow_t& /*tag*/) noexcept { operator delete[](block); }

MI_EXPORT void operator delete(void* block, align_val_t /*alignment*/) noexcept { free(block); }
MI_EXPORT void operator delete(void* block, size_t /*size*/, align_val_t alignment) noexcept {
    operator delete(block, alignment);
}
MI_EXPORT void operator delete(void* block, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
    operator delete(block, alignment);
}
MI_EXPORT void operator delete[](void* block, align_val_t alignment) noexcept {
    operator delete(block, alignment);
}
MI_EXPORT void operator delete[](void* block, size_t /*size*/, align_val_t alignment) noexcept {
    operator delete[](block, alignment);
}
MI_EXPORT void operator delete[](void* block, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
    operator delete[](block, alignment);
}
