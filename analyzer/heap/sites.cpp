#include "heap/sites.h"

#include <fmt/core.h>

#include "support/messages.h"
#include "support/text.h"
#include "symbols/elf/plumbing.h"

namespace mi {
namespace {

constexpr SiteId only_plumbing = none - 1;

CallFrame stand_in(const char* text, bool plumbing) { return {text, "", text, false, plumbing}; }

// The functions that compilers make up to construct global variables.
bool is_static_initializer(std::string_view function) {
    return function.starts_with("__static_initialization_and_destruction_") ||
           function.starts_with("__cxx_global_var_init") || function.starts_with("_GLOBAL__sub_I_");
}

}  // namespace

Sites::Sites(const Snapshot& snapshot, Symbolizer& symbolizer)
    : snapshot_(snapshot),
      symbolizer_(symbolizer),
      frames_(snapshot.modules.size()),
      site_of_stack_(snapshot.frames.size(), none),
      own_site_of_stack_(snapshot.frames.size(), none) {
    site_of_stack_[0] = intern(stand_in("(unknown code)", false));
    own_site_of_stack_[0] = only_plumbing;
}

const std::vector<CallFrame>& Sites::frames_at(Place place) {
    std::vector<CallFrame>& frames = frames_[place.module][place.address];
    if (!frames.empty()) return frames;
    show_progress("Reading names");
    // The run-time libraries' lines tell users nothing, and their compressed DWARF is slow to open.
    const bool in_runtime = is_runtime_module(snapshot_.modules[place.module].path);
    for (const SourceFrame& frame :
         in_runtime ? std::vector{symbolizer_.function_at(place)} : symbolizer_.frames_at(place)) {
        frames.push_back(
            {.function = frame.function.empty() ? symbolizer_.place_name(place) : frame.function,
             .location = frame.line == 0 ? "" : fmt::format("{}:{}", base_name(frame.file), frame.line),
             .module = symbolizer_.module_name(place.module),
             .inlined = frame.inlined,
             .plumbing =
                 in_runtime || is_plumbing_function(frame.function) || is_library_source(frame.file) ||
                 (frame.function.empty() && is_container_module(snapshot_.modules[place.module].path))});
        if (is_static_initializer(frame.function)) frames.back().function = "(static initializer)";
    }
    if (frames.size() > 1 && frames[0].function.starts_with("mi_hook_")) {
        const bool hands_out_pieces =
            frames[0].function == "mi_hook_block" && frames[1].function.find("alloc") != std::string::npos;
        frames[1].plumbing = frames[1].plumbing || hands_out_pieces;
        frames.erase(frames.begin());
    }
    // Every stack of the main thread ends here.
    if (frames.back().function == "_start") frames.back().plumbing = true;
    return frames;
}

const std::vector<CallFrame>& Sites::frames_of(StackId stack) {
    static const std::vector generated{stand_in("(generated code)", false)};
    static const std::vector truncated{stand_in("(outer frames not recorded)", true)};
    const StackFrame& frame = snapshot_.frames[stack];
    if (frame.kind == StackFrame::Kind::code) return frames_at(frame.place);
    return frame.kind == StackFrame::Kind::generated ? generated : truncated;
}

SiteId Sites::intern(const CallFrame& frame) {
    const auto [entry, is_new] = site_ids_.try_emplace(frame.text() + '\0' + frame.module, sites_.size());
    if (is_new) sites_.push_back(frame);
    return entry->second;
}

// Stacks share their outer frames, so every frame on the way remembers the result.
SiteId Sites::own_site(StackId stack) {
    StackId outer = stack;
    for (; own_site_of_stack_[outer] == none; outer = snapshot_.frames[outer].caller) {
        const std::vector<CallFrame>& frames = frames_of(outer);
        const auto own = std::ranges::find(frames, false, &CallFrame::plumbing);
        if (own == frames.end()) continue;
        own_site_of_stack_[outer] = intern(*own);
        break;
    }
    for (; stack != outer; stack = snapshot_.frames[stack].caller) {
        own_site_of_stack_[stack] = own_site_of_stack_[outer];
    }
    return own_site_of_stack_[outer];
}

SiteId Sites::find(StackId stack) {
    constexpr int most_wrappers = 8;
    SiteId site = own_site(stack);
    StackId outer = stack;
    for (int depth = 0; site == only_plumbing; depth++, outer = snapshot_.frames[outer].caller) {
        if (outer == 0 || depth == most_wrappers) {
            site = intern(frames_of(stack).back());
        } else if (const CallFrame& frame = frames_of(outer).back(); !is_plumbing_function(frame.function)) {
            site = intern(frame);
        }
    }
    return site_of_stack_[stack] = site;
}

std::vector<CallFrame> Sites::whole_stack(StackId stack) {
    std::vector<CallFrame> all;
    for (; stack != 0; stack = snapshot_.frames[stack].caller) {
        const std::vector<CallFrame>& frames = frames_of(stack);
        all.insert(all.end(), frames.begin(), frames.end());
    }
    return all;
}

std::vector<CallFrame> Sites::short_stack(StackId stack, size_t most) {
    if (snapshot_.is_from_outside()) return {};
    if (own_site(stack) == only_plumbing) return {site(site_of(stack))};
    std::vector<CallFrame> own;
    for (; own.size() < most && own_site(stack) != only_plumbing; stack = snapshot_.frames[stack].caller) {
        for (const CallFrame& frame : frames_of(stack)) {
            if (!frame.plumbing && own.size() < most) own.push_back(frame);
        }
    }
    return own;
}

}  // namespace mi
