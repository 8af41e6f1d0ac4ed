#include "ledger/stack_text.h"

#include <sys/auxv.h>

#include "system/file.h"

namespace mi::ledger {
namespace {

using system::File;

template <class T>
bool read_at(const File& file, uint64_t offset, T& value) {
    return system::call(SYS_pread64, file.descriptor(), &value, sizeof value, offset) > 0;
}

// A file that has been rebuilt since it was loaded would give wrong names. Linkers put the id at the start.
bool has_build_id(const File& file, std::string_view build_id) {
    char start[1536] = {};
    return !build_id.empty() && read_at(file, 0, start) &&
           std::string_view(start, sizeof start).find(build_id) != std::string_view::npos;
}

// The offset of the function's name among the table's strings, or 0.
uint32_t find_name(const File& file, const ElfW(Shdr) & table, uintptr_t offset) {
    ElfW(Sym) symbols[32];
    for (uint64_t at = 0; at < table.sh_size && read_at(file, table.sh_offset + at, symbols);
         at += sizeof symbols) {
        const size_t count = std::min(std::size(symbols), (table.sh_size - at) / sizeof *symbols);
        for (const ElfW(Sym) & symbol : std::span(symbols, count)) {
            if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size)
                return symbol.st_name;
        }
    }
    return 0;
}

bool add_function(system::Message& line, const unwind::Module& module, uintptr_t offset) {
    const File file =
        File::open(module.path.empty() ? "/proc/self/exe" : system::Text<512>(module.path).c_str());
    ElfW(Ehdr) header{};
    if (!has_build_id(file, module.build_id) || !read_at(file, 0, header)) return false;
    const auto read_section = [&](size_t index, ElfW(Shdr) & section) {
        return read_at(file, header.e_shoff + index * sizeof section, section);
    };
    ElfW(Shdr) table{}, strings{};
    for (size_t index = 0; index < header.e_shnum && read_section(index, table); index++) {
        if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
        const uint32_t name = find_name(file, table, offset);
        char text[100] = {};
        if (name == 0 || !read_section(table.sh_link, strings) ||
            !read_at(file, strings.sh_offset + name, text))
            continue;
        std::string_view rest(text, sizeof text);
        line.add(system::take_until(rest, '\0'));
        return true;
    }
    return false;
}

void add_site(system::Message& line, const unwind::Site& site) {
    const unwind::Module& module = unwind::module_record(site.module);
    const auto* program = system::pointer_to<const char>(getauxval(AT_EXECFN));
    const bool is_named = add_function(line, module, site.offset);
    line.add(is_named ? " (" : "",
             system::base_name(module.path.empty() && program != nullptr ? program : module.path), "+",
             Hexadecimal(site.offset).view(), is_named ? ")" : "");
}

}  // namespace

void add_stack(system::Message& line, unwind::StackId stack) {
    constexpr int most_frames = 5;
    for (int depth = 0; depth < most_frames && stack != unwind::no_stack; depth++) {
        const unwind::SiteId site = unwind::stack_table.site_of(stack);
        if (site == unwind::truncated_site) return;
        if (depth > 0) line.add(" < ");
        if (site == unwind::generated_site) {
            line.add("generated code");
        } else {
            add_site(line, unwind::site_record(site));
        }
        stack = unwind::stack_table.caller_of(stack);
    }
}

}  // namespace mi::ledger
