// Where each page of an attached process comes from: from what was saved during the stop, else from its
// forked copy, else from the process itself. Shared memory always comes from the process.
#pragma once

#include <functional>
#include <optional>

#include "outside/attach/process_files.h"
#include "outside/replica/subject.h"

namespace mi::attach {

class LivePages final : public replica::PageSource {
public:
    explicit LivePages(const ProcessMemory& process) : process_(process) {}
    ~LivePages();
    LivePages(const LivePages&) = delete;
    LivePages& operator=(const LivePages&) = delete;

    // The written pages of a private area, by rising address. It sets the area's totals. False if there is no
    // memory for them, or if `should_stop` says so.
    bool save(Area& area, const std::function<bool()>& should_stop);
    bool is_saved(const Area& area) const;

    void use_copy(pid_t copy) { copy_.emplace(copy); }

    void read(const Area& area, Range pages, char* bytes) const override;
    bool read_part(const Area& area, Range part, char* bytes) const override;
    void read_page_states(const Area& area, Range pages, scan::PageState* states) const override;
    std::optional<uint64_t> zero_page_bytes(const Area& area, Range pages) const override {
        return is_saved(area) ? std::nullopt : origin_of(area).zero_page_bytes(pages);
    }

private:
    struct Run {
        Range range;
        scan::PageState state;
        const char* bytes;
    };

    const ProcessMemory& origin_of(const Area& area) const {
        return copy_ && !area.shared ? *copy_ : process_;
    }
    bool is_harmless_to_read(const Area& area) const;
    std::span<const Run> runs_in(Range range) const;
    char* room_for(size_t bytes);

    const ProcessMemory& process_;
    std::optional<ProcessMemory> copy_;
    std::vector<uintptr_t> saved_areas_;
    std::vector<Run> runs_;
    std::vector<Range> stores_;
    Range room_;
};

}  // namespace mi::attach
