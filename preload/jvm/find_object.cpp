// The copy of libgcc's unwinder that is linked in imports _dl_find_object, which would keep the agent, and
// the tarball's `mi`, from loading on glibc 2.34. This private definition takes its place.
#include <link.h>

#include <cstdint>

namespace mi::jvm {

// The start of glibc's dl_find_object, which the headers of 2.34 lack. libgcc reads only the last field.
struct FoundObject {
    uint64_t flags;
    uintptr_t start, end;
    const link_map* module;
    uintptr_t unwind_index;
};

[[gnu::visibility("hidden")]] int find_object(uintptr_t address, FoundObject* found) asm("_dl_find_object");

int find_object(uintptr_t address, FoundObject* found) {
    *found = {0, address, address + 1, nullptr, 0};
    const auto examine = [](dl_phdr_info* module, size_t /*size*/, void* argument) -> int {
        auto& object = *static_cast<FoundObject*>(argument);
        bool holds_address = false;
        object.unwind_index = 0;
        for (const auto* segment = module->dlpi_phdr; segment != module->dlpi_phdr + module->dlpi_phnum;
             segment++) {
            const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
            if (segment->p_type == PT_GNU_EH_FRAME) object.unwind_index = start;
            if (segment->p_type == PT_LOAD && object.start - start < segment->p_memsz) holds_address = true;
        }
        return holds_address ? 1 : 0;
    };
    return dl_iterate_phdr(examine, found) != 0 ? 0 : -1;
}

}  // namespace mi::jvm
