#include "outside/replica/subject.h"

#include <cstring>
#include <set>

namespace mi::replica {

uintptr_t Subject::auxiliary(uintptr_t type) const {
    uintptr_t entry[2];
    for (size_t at = 0; at + sizeof entry <= auxiliary_vector.size(); at += sizeof entry) {
        memcpy(entry, auxiliary_vector.data() + at, sizeof entry);
        if (entry[0] == type) return entry[1];
    }
    return 0;
}

void mark_modules(std::vector<Area>& areas) {
    std::set<std::string_view> with_code;
    for (const Area& area : areas) {
        if (area.executable && !area.shared && (area.file || area.name == "[vdso]"))
            with_code.insert(area.name);
    }
    // Some programs move their code to anonymous huge pages. A module's data follows its header all the same.
    const Area* header = nullptr;
    for (const Area& area : areas) {
        if (!area.file || area.shared) continue;
        if (area.offset == 0 && !area.writable) header = &area;
        if (area.writable && area.offset != 0 && header != nullptr && header->name == area.name)
            with_code.insert(area.name);
    }
    for (Area& area : areas) area.is_module = !area.shared && with_code.contains(area.name);
}

}  // namespace mi::replica
