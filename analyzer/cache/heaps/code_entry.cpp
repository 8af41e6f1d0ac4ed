#include "cache/heaps/code_entry.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "cache/heaps/archive.h"
#include "cache/heaps/entry_file.h"
#include "cache/heaps/fields.h"
#include "support/error.h"
#include "support/file_stamp.h"
#include "support/output_file.h"

namespace mi {
namespace {

std::string name_of_entry(const Snapshot& snapshot, const SymbolPaths& paths) {
    std::string name = fmt::format("machine code\n{}\n", paths.sysroot);
    for (const std::string& directory : paths.debug_dirs) name += directory + '\n';
    for (ModuleId id = 0; const Module& module : snapshot.modules) {
        name += fmt::format("{} {} {} {} {}\n", snapshot.process_with_module(id++), module.main,
                            module.build_id, module.checksum.value_or(0), module.path);
    }
    return name;
}

std::string key_for(const std::string& name) { return file_stamp("/proc/self/exe") + name; }

}  // namespace

CodeEntry::CodeEntry(const CacheDirectory& cache, Heap& heap, const SymbolPaths& paths)
    : cache_(cache), heap_(heap), name_(name_of_entry(heap.snapshot(), paths)) {
    try {
        // A symbolized snapshot carries its own answers, and must not make us look for files.
        if (heap.snapshot().names.empty()) load();
    } catch (const Error&) {
        // The entry is damaged, and will be replaced.
    }
}

void CodeEntry::load() {
    Descriptor file(open(cache_.tables_entry(name_).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return;
    futimens(file.get(), nullptr);
    EntryReader reader(std::move(file));
    Archive each(reader);
    std::string key;
    each(key);
    if (key != key_for(name_)) return;
    SymbolSources sources;
    CodeAnswers answers;
    each(sources, answers);
    if (!heap_.symbolizer().finds(sources)) return;
    stored_steps_ = answers.steps;
    heap_.types().code_answers() = std::move(answers);
}

void CodeEntry::store() const {
    constexpr uint64_t worth_storing = 20'000;
    const CodeAnswers& answers = heap_.types().code_answers();
    const auto sources =
        answers.steps - stored_steps_ >= worth_storing ? heap_.symbolizer().sources() : std::nullopt;
    const std::string key = key_for(name_);
    if (!sources || !cache_.make_room(archived_size(key, *sources, answers))) return;
    try {
        write_file(cache_.tables_entry(name_), {}, [&](std::FILE* file) {
            EntryWriter writer(file);
            write_parts(writer, key, *sources, answers);
            writer.finish();
        });
    } catch (const Error&) {
        // The next snapshot's first question is only slower.
    }
}

}  // namespace mi
