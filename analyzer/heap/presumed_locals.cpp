#include "heap/presumed_locals.h"

#include <set>

#include "graph/reachability.h"
#include "inference/views.h"

namespace mi {
namespace {

bool operator==(Place first, Place second) {
    return first.module == second.module && first.address == second.address;
}

bool is_of_thread(const RootSource& source) {
    return source.kind == RootSource::Kind::stack || source.kind == RootSource::Kind::registers;
}

// A local whose type has a pointer that may own.
struct Suspect {
    ThreadId thread;
    const UnplacedLocal* local;
    TypeId element = no_type;
    uint64_t offset = 0;
    std::optional<uint64_t> offset_of_counts = {};
    bool is_home_made = false;  // so only its destructor tells whether it owns
    bool is_settled = false;
};

using Targets = std::set<Node>;

class Presumption {
public:
    Presumption(const Snapshot& snapshot, const LinkedSnapshot& linked, const References& root_references,
                Symbolizer& symbolizer, Types& types, Slots& slots)
        : snapshot_(snapshot),
          linked_(linked),
          root_references_(root_references),
          symbolizer_(symbolizer),
          types_(types),
          slots_(slots),
          views_(linked, types, slots, view_list_) {}

    std::vector<PresumedLocal> run() {
        for (ThreadId thread = 0; thread < snapshot_.threads.size(); thread++) {
            for (const UnplacedLocal& local : types_.unplaced_locals_of(thread))
                add_if_suspect(thread, local);
        }
        // The surer matches take their blocks first.
        for (const bool in_declaration : {true, false}) {
            for (Suspect& suspect : suspects_) {
                if (const auto match = only_match(suspect, targets_of_frame(suspect), in_declaration))
                    settle(suspect, *match);
            }
        }
        std::erase_if(suspects_, [](const Suspect& each) { return each.is_settled || each.is_home_made; });
        const Targets lone = suspects_.empty() ? Targets() : lone_blocks();
        for (const bool in_declaration : {true, false}) {
            for (Suspect& suspect : suspects_) {
                const auto match = only_match(suspect, lone, in_declaration);
                if (match && is_only_with_other_threads(*match, suspect.thread)) settle(suspect, *match);
            }
        }
        return std::move(presumed_);
    }

private:
    void add_if_suspect(ThreadId thread, const UnplacedLocal& local) {
        Suspect suspect{thread, &local};
        for (const uint64_t offset : {8, 0}) {
            const Slot slot = offset < types_[local.type].size ? slots_.at(local.type, offset) : Slot();
            const Handle* handle = slot.kind == Slot::Kind::handle ? slot.handle : nullptr;
            if (handle != nullptr && handle->part == Reach::counts) suspect.offset_of_counts = offset;
            const bool owns =
                handle != nullptr && (handle->part == Reach::unique || handle->part == Reach::shared ||
                                      handle->part == Reach::counted);
            if (!owns && (slot.kind != Slot::Kind::pointer || suspect.element != no_type)) continue;
            suspect.element = owns ? handle->element : slot.target;
            suspect.offset = offset;
            suspect.is_home_made = !owns;
        }
        if (types_[suspect.element].size != 0 && local.frame < snapshot_.threads[thread].frames.size())
            suspects_.push_back(suspect);
    }

    Targets targets_of_frame(const Suspect& suspect) const {
        Targets targets;
        for (uint32_t index = 0; index < snapshot_.root_sources.size(); index++) {
            const RootSource& source = snapshot_.root_sources[index];
            if (!is_of_thread(source) || source.thread != suspect.thread) continue;
            for (Edge edge = root_references_.first[index]; edge < root_references_.first[index + 1];
                 edge++) {
                const auto has_it = [&](const Local::Piece& words) {
                    return words.in_register == (source.kind == RootSource::Kind::registers) &&
                           root_references_.from[edge] - words.from < words.size;
                };
                if (std::ranges::any_of(suspect.local->frame_words, has_it))
                    targets.insert(root_references_.target[edge]);
            }
        }
        return targets;
    }

    // The blocks that are the only ones from their stacks.
    Targets lone_blocks() const {
        constexpr Node several = none - 1;
        std::vector<Node> block_from(snapshot_.frames.size(), none);
        for (Node block = 0; block < snapshot_.heap_block_count; block++) {
            Node& known = block_from[snapshot_.objects.stack[block]];
            known = known == none ? block : several;
        }
        Targets lone;
        for (const Node block : block_from) {
            if (block < several) lone.insert(block);
        }
        return lone;
    }

    bool has_same_callers(StackId id, const Suspect& suspect) const {
        const std::vector<Thread::Frame>& live = snapshot_.threads[suspect.thread].frames;
        for (size_t outer = suspect.local->frame + 1; outer < live.size(); outer++) {
            id = snapshot_.frames[id].caller;
            if (id == 0 || snapshot_.frames[id].kind != StackFrame::Kind::code) break;
            if (!(snapshot_.frames[id].place == live[outer].place)) return false;
        }
        return true;
    }

    // The line at which the local's function was when the block was allocated.
    std::optional<uint64_t> allocating_line(Node block, const Suspect& suspect) {
        const Place now = snapshot_.threads[suspect.thread].frames[suspect.local->frame].place;
        const size_t depth = size_t{suspect.local->level} + 1;
        for (StackId id = snapshot_.objects.stack[block]; id != 0; id = snapshot_.frames[id].caller) {
            const StackFrame& frame = snapshot_.frames[id];
            if (frame.kind != StackFrame::Kind::code || frame.place.module != now.module ||
                !has_same_callers(id, suspect))
                continue;
            const std::vector<SourceFrame>&then = symbolizer_.frames_at(frame.place),
                  &live = symbolizer_.frames_at(now);
            const auto is_same = [](const SourceFrame& a, const SourceFrame& b) {
                return a.function == b.function;
            };
            if (std::min(then.size(), live.size()) >= depth &&
                std::equal(then.rbegin(), then.rbegin() + static_cast<ptrdiff_t>(depth), live.rbegin(),
                           is_same))
                return then[then.size() - depth].line;
        }
        return std::nullopt;
    }

    bool has_type(Node block, TypeId element) {
        const View& view = views_[views_.evident(block)];
        if (view.is_typed()) return slots_.starts_with(view.type, element) || is_wrapped(view, element);
        return snapshot_.objects.size[block] == types_[element].size;
    }

    // Whether `element` is a control block that wraps the view's object. A handle's element type may be
    // either.
    bool is_wrapped(const View& view, TypeId element) {
        const std::optional<Wrapping>& wrapping = slots_.library_type(element).wrapping;
        return wrapping && wrapping->inner == view.type;
    }

    std::optional<Node> only_match(const Suspect& suspect, const Targets& targets, bool in_declaration) {
        std::optional<Node> match;
        if (suspect.is_settled) return match;
        for (const Node block : targets) {
            if (block >= snapshot_.heap_block_count ||
                snapshot_.objects.size[block] < types_[suspect.element].size || taken_.contains(block))
                continue;
            const std::optional<uint64_t> line = allocating_line(block, suspect);
            if (!line || (in_declaration ? *line != suspect.local->line : *line < suspect.local->line) ||
                !has_type(block, suspect.element))
                continue;
            if (match) return std::nullopt;
            match = block;
        }
        return match;
    }

    // Whether only other threads reach the block. If anything else does, the local may have been moved there.
    bool is_only_with_other_threads(Node block, ThreadId thread) {
        const auto [entry, is_new] = only_with_others_.try_emplace(thread);
        if (is_new) {
            std::vector<Node> of_others, of_the_rest;
            for (uint32_t index = 0; index < snapshot_.root_sources.size(); index++) {
                const RootSource& source = snapshot_.root_sources[index];
                for (Edge edge = root_references_.first[index]; edge < root_references_.first[index + 1];
                     edge++)
                    (is_of_thread(source) && source.thread != thread ? of_others : of_the_rest)
                        .push_back(root_references_.target[edge]);
            }
            const Graph graph{linked_.references.first.span(), linked_.references.target.span()};
            entry->second = reachable(graph, of_others).without(reachable(graph, of_the_rest));
        }
        return entry->second[block];
    }

    bool is_released_by_destructor(const Suspect& suspect) {
        const Releases& releases = types_.releases_of(suspect.local->type);
        return !releases.values.empty() &&
               std::ranges::any_of(releases.values[0].loads, [&](Releases::Load load) {
                   const Releases::Value& value = releases.values[load.value];
                   return static_cast<uint64_t>(load.offset) == suspect.offset &&
                          (value.is_freed || !value.virtual_calls.empty());
               });
    }

    void settle(Suspect& suspect, Node block) {
        suspect.is_settled = true;
        if (suspect.is_home_made && !is_released_by_destructor(suspect)) return;
        taken_.insert(block);
        PresumedLocal& presumed = presumed_.emplace_back(PresumedLocal{
            suspect.thread, suspect.local->name, suspect.local->type, block, {{suspect.offset, 0}}});
        const ViewId view = views_.evident(block);
        if (!suspect.offset_of_counts || !views_[view].has_counts) return;
        presumed.words[0].into = views_[view].offset;
        presumed.words.push_back({*suspect.offset_of_counts, 0});
        std::ranges::sort(presumed.words, {}, &PresumedLocal::Word::offset);
    }

    const Snapshot& snapshot_;
    const LinkedSnapshot& linked_;
    const References& root_references_;
    Symbolizer& symbolizer_;
    Types& types_;
    Slots& slots_;
    std::deque<View> view_list_{1};
    Views views_;
    std::vector<Suspect> suspects_;
    std::set<Node> taken_;
    std::map<ThreadId, Bits> only_with_others_;
    std::vector<PresumedLocal> presumed_;
};

}  // namespace

std::vector<PresumedLocal> presume_locals(const Snapshot& snapshot, const LinkedSnapshot& linked,
                                          const References& root_references, Symbolizer& symbolizer,
                                          Types& types, Slots& slots) {
    return Presumption(snapshot, linked, root_references, symbolizer, types, slots).run();
}

}  // namespace mi
