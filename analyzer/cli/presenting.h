// What the commands that read snapshots share.
#pragma once

#include "cli/request.h"
#include "libraries/description.h"
#include "questions/common/json.h"
#include "questions/common/phrases.h"
#include "questions/questions.h"

namespace mi {

// Files that a command writes are meant to be shared, so they show the program's data only with --contents. A
// symbolized copy without contents must have the types that an analysis without contents looks up.
inline ContentsUse contents_use(const Request& request) {
    if (request.contents) return ContentsUse::shown;
    if (request.command == Command::symbolize) return ContentsUse::ignored;
    const bool writes_file = request.command == Command::report || request.command == Command::export_heap;
    return writes_file ? ContentsUse::analysed : ContentsUse::shown;
}

inline HeapOptions heap_options(const Request& request) {
    return {{request.debug_dirs, request.sysroot},
            request.every_edge,
            request.description,
            contents_use(request)};
}

// The rows that fill one screen depend on the command. JSON has no screen to fill.
inline size_t row_limit(const Request& request, size_t one_screen) {
    constexpr size_t json_rows = 25;
    return request.limit > 0 ? request.limit : request.json ? json_rows : one_screen;
}

inline Context context_of(const Request& request, const std::string& file, Caveats caveats) {
    std::vector<std::string> words;
    if (request.every_edge) words.emplace_back("--every-edge");
    if (!request.sysroot.empty()) words.insert(words.end(), {"--sysroot", request.sysroot});
    if (request.description) words.insert(words.end(), {"--types", request.description->path});
    for (const std::string& dir : request.debug_dirs) words.insert(words.end(), {"--debug-dir", dir});
    return {file, std::move(words), std::move(caveats), request.limit == 0};
}

template <class Answer>
std::string presented(const Answer& answer, const Request& request, const Context& context, Style style) {
    if (request.json) return json_text(with_caveats(json_of(answer), context.caveats));
    Screen screen(style);
    write_caveats(context.caveats, screen);
    write_text(answer, context, screen);
    write_privacy(context.caveats, screen);
    return screen.text();
}

}  // namespace mi
