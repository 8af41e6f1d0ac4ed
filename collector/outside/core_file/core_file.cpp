#include "outside/core_file/core_file.h"

#include <elf.h>
#include <sys/procfs.h>
#include <unistd.h>

#include <cstring>

#include "arch/system/abi.h"
#include "system/text.h"

namespace mi::core_file {
namespace {

// The kernel allows a process 65,530 mappings by default, and a thread's notes take up to 12 KiB.
constexpr uint64_t most_segments = 1 << 22, most_note_bytes = uint64_t{1} << 30;

template <class T>
T take(std::string_view& bytes) {
    T value{};
    const size_t size = std::min(bytes.size(), sizeof value);
    memcpy(&value, bytes.data(), size);
    bytes.remove_prefix(size);
    return value;
}

std::string_view take_padded(std::string_view& bytes, uint64_t size) {
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(std::min<uint64_t>((size + 3) & ~uint64_t{3}, bytes.size()));
    return taken;
}

bool is_plausible(Range range) {
    return !range.empty() && (range.begin | range.end) % system::page_size == 0 &&
           range.end >> system::address_bits == 0;
}

template <class T>
void sort_without_overlap(std::vector<T>& all) {
    std::ranges::stable_sort(all, {}, [](const T& each) { return each.range.begin; });
    std::vector<T> kept;
    for (T& each : all) {
        if (is_plausible(each.range) && (kept.empty() || kept.back().range.end <= each.range.begin))
            kept.push_back(std::move(each));
    }
    all = std::move(kept);
}

// A count, the unit of offsets, three words for each mapping, and then their paths.
void read_mapped_files(std::string_view note, CoreFile& core) {
    constexpr uint64_t entry_size = 3 * sizeof(uint64_t);
    const auto count = take<uint64_t>(note), unit = take<uint64_t>(note);
    if (count > note.size() / entry_size) return;
    std::string_view paths = note.substr(count * entry_size);
    for (uint64_t index = 0; index < count; index++) {
        const Range range{take<uint64_t>(note), take<uint64_t>(note)};
        const uint64_t offset = take<uint64_t>(note) * unit;
        core.files.push_back(
            {range, offset, std::string(system::take_until(paths, '\0').substr(0, PATH_MAX))});
    }
}

void read_note(uint32_t type, std::string_view note, CoreFile& core) {
    if (type == NT_PRSTATUS && note.size() >= sizeof(elf_prstatus)) {
        const auto status = take<elf_prstatus>(note);
        user_regs_struct registers{};
        memcpy(&registers, &status.pr_reg, sizeof registers);
        freeze::ThreadState& thread = core.threads.emplace_back();
        thread.id = status.pr_pid;
        freeze::read_general_registers(registers, thread);
    } else if (system::has_vector_registers(type) && !core.threads.empty()) {
        freeze::read_vector_registers(note, core.threads.back());
    } else if (type == NT_PRPSINFO) {
        const auto info = take<elf_prpsinfo>(note);
        core.process = info.pr_pid;
        core.program.assign(info.pr_fname, strnlen(info.pr_fname, sizeof info.pr_fname));
    } else if (type == NT_AUXV) {
        core.auxiliary_vector = note;
    } else if (type == NT_FILE) {
        read_mapped_files(note, core);
    }
}

void read_notes(std::string_view notes, CoreFile& core) {
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
        const auto header = take<Elf64_Nhdr>(notes);
        const std::string_view owner = take_padded(notes, header.n_namesz),
                               note = take_padded(notes, header.n_descsz);
        if (owner.starts_with("CORE") || owner.starts_with("LINUX")) read_note(header.n_type, note, core);
    }
}

std::string check_header(const Elf64_Ehdr& header) {
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return "it is no core file. One that is packed with anything but zstd or gzip must be unpacked "
               "first, as by `coredumpctl dump`";
    if (header.e_type != ET_CORE) return "it is a program or a library, and no core file";
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != system::elf_machine)
        return std::string("it is not of an ") + system::architecture_name + " process";
    return header.e_phentsize == sizeof(Elf64_Phdr) ? "" : "its header is damaged";
}

}  // namespace

bool read_at(const system::File& file, uint64_t offset, void* bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const long got = system::call(SYS_pread64, file.descriptor(), static_cast<char*>(bytes) + done,
                                      size - done, offset + done);
        if (got <= 0) return false;
        done += got;
    }
    return true;
}

std::string read_core_file(const system::File& file, CoreFile& core) {
    const auto file_size = static_cast<uint64_t>(std::max(lseek(file.descriptor(), 0, SEEK_END), 0L));
    Elf64_Ehdr header{};
    if (file_size == 0) return "it is empty";
    read_at(file, 0, &header, std::min<uint64_t>(sizeof header, file_size));
    if (std::string defect = check_header(header); !defect.empty()) return defect;

    // A count that does not fit the header is in the first section's.
    Elf64_Shdr first_section{};
    if (header.e_phnum == PN_XNUM) read_at(file, header.e_shoff, &first_section, sizeof first_section);
    const uint64_t count = header.e_phnum == PN_XNUM ? first_section.sh_info : header.e_phnum;
    if (count > most_segments) return "it has more than " + std::to_string(most_segments) + " segments";
    std::vector<Elf64_Phdr> headers(std::min(count, file_size / sizeof(Elf64_Phdr) + 1));
    if (headers.empty() ||
        !read_at(file, header.e_phoff, headers.data(), headers.size() * sizeof(Elf64_Phdr)))
        return "it is truncated, and lacks its list of segments";

    uint64_t note_bytes = 0;
    for (const Elf64_Phdr& each : headers) {
        const uint64_t present = std::min(each.p_filesz, file_size - std::min(file_size, each.p_offset));
        core.missing_bytes += each.p_filesz - present;
        if (each.p_type == PT_LOAD) {
            const uint64_t dumped = system::page_down(std::min(each.p_filesz, each.p_memsz));
            core.segments.push_back({{each.p_vaddr, each.p_vaddr + each.p_memsz},
                                     each.p_offset,
                                     dumped,
                                     system::page_down(std::min(dumped, present)),
                                     (each.p_flags & PF_W) != 0,
                                     (each.p_flags & PF_X) != 0});
        } else if (each.p_type == PT_NOTE && (note_bytes += present) <= most_note_bytes) {
            std::string notes(present, '\0');
            if (read_at(file, each.p_offset, notes.data(), notes.size())) read_notes(notes, core);
        }
    }
    sort_without_overlap(core.segments);
    sort_without_overlap(core.files);
    if (core.threads.empty() || core.auxiliary_vector.empty() || core.files.empty())
        return core.missing_bytes != 0 ? "it is truncated, and lacks the notes on its threads and files"
                                       : "it lacks the notes on its threads or its mapped files";
    return "";
}

}  // namespace mi::core_file
