#include "outside/attach/attachment.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "outside/attach/forked_copy.h"
#include "outside/attach/memory_files.h"
#include "outside/attach/permission.h"
#include "outside/attach/way_choice.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/proc_maps.h"

namespace mi::attach {
namespace {

using replica::refuse;
using replica::Status;
using system::millisecond;
using system::status_field;
using State = TracedThread::State;

// What is read from the running process beforehand.
struct Landmarks {
    Range libc;
    MallocCode malloc;
    SpareCode::Room room_for_code;
};

// 0 if there is none. The main thread may have ended.
pid_t living_thread_of(pid_t process) {
    const std::vector<pid_t> threads = list_proc(process, "task");
    const auto found = std::ranges::find_if(threads, runs_program_code);
    return found != threads.end() ? *found : 0;
}

class Attachment {
public:
    Attachment(replica::SnapshotOrder order, pid_t thread, Events& events)
        : order_(std::move(order)),
          process_(static_cast<pid_t>(order_.pid)),
          thread_(thread),
          name_("process " + std::to_string(process_)),
          events_(events) {}

    Status run() {
        if (const Status status = prepare(); status != replica::succeeded) return status;
        if (filters_.can_be_read) read_filters_if_needed();
        constexpr int most_attempts = 6;
        for (int attempt = 1;; attempt++) {
            const std::optional<Status> status = try_once(attempt >= most_attempts);
            if (!status && attempt > 2) calls_->insist();
            copy_->kill();
            tracer_->release();
            if (status) return *status;
            if (ftruncate(STDOUT_FILENO, 0) != 0 || lseek(STDOUT_FILENO, 0, SEEK_SET) != 0)
                return refuse("cannot write the snapshot: ", system::describe_error(errno));
        }
    }

    // Also lets go of the threads that had not stopped in time.
    bool try_to_clean_up() {
        if (!tracer_) return true;
        calls_->prepare({});
        tracer_->release();
        const bool is_clean = (has_ended_or_run_another() ? !copy_->is_unreaped() : copy_->try_to_reap());
        calls_->outlast_short_sleeps();
        return is_clean && tracer_->threads().empty();
    }

    // The dead copy is still the process's child after an exec, but the injected code has gone. This returns
    // an attachment to the new program that can reap it. Null if there is no new program, or none that we can
    // read.
    std::unique_ptr<Attachment> follow_exec() const {
        const pid_t thread = has_ended_or_run_another() ? living_thread_of(process_) : 0;
        if (thread == 0) return nullptr;
        auto next = std::make_unique<Attachment>(order_, thread, events_);
        events_.forget_cancellation();
        if (next->memory_.error() != 0 || next->prepare() != replica::succeeded) return nullptr;
        next->copy_->take_over(*copy_);
        return next;
    }

private:
    replica::Subject subject_with(const FrozenAreas& areas, const LivePages& pages) const {
        replica::Subject subject;
        subject.name = name_;
        subject.areas = areas.all();
        subject.auxiliary_vector = auxiliary_vector_;
        subject.source = &pages;
        subject.has_kernels_words = true;
        return subject;
    }

    bool has_ended_or_run_another() const {
        char byte = 0;
        return !memory_.read(landmarks_.libc.begin, &byte, 1);
    }

    Status prepare() {
        if (const Status status = find_landmarks(); status != replica::succeeded) return status;
        code_.emplace(memory_, landmarks_.room_for_code);
        calls_.emplace(memory_, descriptors_, *code_, landmarks_.libc, !filters_.are_harmless);
        tracer_.emplace(process_, events_, *calls_);
        copy_.emplace(process_, filters_.are_harmless ? filters_.count : 0, *tracer_, events_, *code_);
        return replica::succeeded;
    }

    // Only a stopped thread shows its filters, so this stops one that takes no harm from that.
    void read_filters_if_needed() {
        const std::vector<pid_t> threads = threads_with_main_last(process_);
        if (std::ranges::none_of(threads, [this](pid_t id) { return calls_->depends_on_filters(id); }))
            return;
        for (const pid_t thread : threads) {
            const bool has_stopped = tracer_->stop_one(thread);
            if (has_stopped) calls_->learn_filters_from(thread);
            tracer_->release();
            if (has_stopped) return;
        }
    }

    // This also finds out whether the process can be read, before it is stopped.
    Status find_landmarks() {
        const LivePages pages(memory_);
        replica::Subject subject = subject_with(areas_.emplace(thread_), pages);
        auto* found = static_cast<Landmarks*>(system::map_shared_pages(sizeof(Landmarks)));
        const pid_t reader =
            replica::start_reader(subject, [found](auto&, const replica::LoadedModules& modules) {
                constexpr uintptr_t wrapper_size = 128;
                const uintptr_t mremap = system::find_definition(*modules.libc(), "mremap");
                *found = {system::ElfImage::of(*modules.libc())->extent(),
                          {replica::malloc_code(*modules.libc()), {mremap, mremap + wrapper_size}},
                          {}};
                for (const link_map* module : {modules.libc(), modules.loader(), modules.modules()[0]}) {
                    if (found->room_for_code.address == 0)
                        found->room_for_code = SpareCode::find_room(*module).value_or(SpareCode::Room{});
                }
                return replica::succeeded;
            });
        const Status status = *follow(reader, subject, [] { return false; });
        landmarks_ = *found;
        return status;
    }

    // Waits for the reader process, and kills it on cancellation or lack of memory. Empty if it was killed
    // because `must_give_up` returned true.
    std::optional<Status> follow(pid_t reader, const replica::Subject& subject,
                                 const std::function<bool()>& must_give_up) {
        if (reader < 0) return refuse("cannot start a process: ", system::describe_error(-reader));
        const control::MemoryBudget budget(subject.process);
        for (;; events_.wait(10 * millisecond)) {
            if (const auto status = events_.take(reader)) return replica::status_of_reader(*status, subject);
            const auto shortage = budget.reason_to_give_up(system::measure_headroom());
            if (!shortage && !events_.is_cancelled() && !must_give_up()) continue;
            kill(reader, SIGKILL);
            events_.await(reader);
            if (shortage) return refuse("gave up on ", name_, ": ", *shortage);
            return events_.is_cancelled() ? std::optional(replica::refused) : std::nullopt;
        }
    }

    // The ids are those that the process itself sees, as in glibc's data.
    void add_threads(freeze::FrozenProcess& process, const std::map<pid_t, freeze::ThreadName>& names) const {
        for (const auto& [id, thread] : tracer_->threads()) {
            const freeze::ThreadName name = names.contains(id) ? names.at(id) : name_of_thread(id);
            process.names.push_back(name);
            process.running_threads += thread.has_registers() ? 0 : 1;
            process.sleeping_threads += !thread.has_registers() && thread.state == State::asleep ? 1 : 0;
            if (thread.has_registers()) {
                process.add_thread(0) = thread.registers;
            } else if (thread.state == State::asleep && !tracer_->has_woken(id)) {
                const Registers own = code_->undiverted(registers_with(thread.glance.pc, thread.glance.sp));
                freeze::read_sleeping_thread(sp_in(own), pc_in(own), thread.glance.call->arguments,
                                             process.add_thread(0));
            } else {
                continue;
            }
            process.threads.back().id = name.thread;
        }
        std::ranges::sort(process.names, {}, &freeze::ThreadName::thread);
    }

    static freeze::ThreadName name_of_thread(pid_t id) {
        const std::string name = read_thread_file(id, "comm");
        return {inner_id(read_thread_file(id, "status")), system::Text<16>(name.substr(0, name.rfind('\n')))};
    }

    bool has_sleeper_woken() const {
        return std::ranges::any_of(tracer_->threads(), [this](const auto& each) {
            return each.second.state == State::asleep && tracer_->has_woken(each.first);
        });
    }

    // One call of malloc can take long, as when it merges millions of free chunks. The process is not kept
    // waiting for that, but is stopped again later.
    Status stop_outside_malloc() {
        constexpr int64_t longest_wait = 1600 * millisecond;
        const auto is_in_malloc = [this](const auto& each) {
            return each.second.is_in_malloc(landmarks_.malloc);
        };
        for (int64_t wait = 25 * millisecond;; wait *= 2) {
            if (events_.is_cancelled()) return replica::refused;
            if (has_ended_or_run_another())
                return refuse(name_, " has ended, or has run another program meanwhile");
            if (const pid_t refused = tracer_->stop_all(landmarks_.malloc))
                return refuse("cannot attach to ", name_, ": ", missing_permission(refused));
            if (wait > longest_wait || std::ranges::none_of(tracer_->threads(), is_in_malloc))
                return replica::succeeded;
            tracer_->release();
            system::nap(wait);
        }
    }

    // If `may_start_over`, it gives up soon after a sleeper has woken, so that the wasted stop is short.
    bool save(Way way, LivePages& pages, bool may_start_over) {
        constexpr int64_t work_between_looks = 20;  // in lengths of a look
        int64_t next_look = 0;
        return areas_->save(way == Way::fork, pages, [&] {
            if (const int64_t start = system::now_ns(); may_start_over && start > next_look) {
                if (has_sleeper_woken()) return true;
                next_look = start + work_between_looks * (system::now_ns() - start);
            }
            return events_.is_cancelled();
        });
    }

    // Empty if another attempt may do better.
    std::optional<Status> try_once(bool is_last) {
        const Way way = ways_.choose(*areas_, filters_);
        freeze::FrozenProcess process;
        std::map<pid_t, freeze::ThreadName> names;
        for (const pid_t id : list_proc(process_, "task")) names[id] = name_of_thread(id);
        process.id = inner_id(read_proc(process_, "status"));
        if (const Status status = stop_outside_malloc(); status != replica::succeeded) return status;
        // Once is enough: a main thread that keeps waking would have the others stopped again and again.
        if (way != Way::fork && !is_last && std::exchange(may_main_sleep_on_, false) &&
            !tracer_->let_main_sleep_on())
            return std::nullopt;
        order_.time_ms = system::now_ns(CLOCK_REALTIME) / millisecond;
        if (tracer_->threads().empty()) return refuse(name_, " has ended");
        if (read_proc(thread_, "auxv") != auxiliary_vector_)
            return refuse(name_, " has run another program or lost a thread meanwhile; try again");
        const std::string status = read_proc(thread_, "status");
        areas_->read_again(way == Way::fork);
        descriptors_.survey(process);
        if (const std::string failure = way == Way::fork ? copy_->make() : ""; !failure.empty()) {
            ways_.rule_out_fork(failure);
            return std::nullopt;
        }

        LivePages pages(memory_);
        const bool may_start_over = way == Way::save && !is_last;
        const bool is_saved = way == Way::hold || save(way, pages, may_start_over);
        if (may_start_over && has_sleeper_woken()) return std::nullopt;
        if (!is_saved)
            return refuse("cannot copy the memory of ", name_, ": it has ended, or there is no room");
        if (way == Way::fork) copy_->let_go_of_files(areas_->mapped_files());
        add_threads(process, names);
        if (way != Way::hold) tracer_->release();
        drop_files_on_disk(thread_, process);

        std::vector<Range> hidden;
        if (way == Way::fork) {
            pages.use_copy(copy_->id());
            hidden = areas_->compare_with_copy(copy_->id(), pages);
        }
        replica::Subject subject = subject_with(*areas_, pages);
        subject.hidden = std::move(hidden);
        subject.process = process;
        subject.process.maps = areas_->maps();
        subject.process.status = status;
        subject.may_handle_faults =
            (system::leading_number(status_field(status, "SigCgt"), 16) & system::signal_bit(SIGSEGV)) != 0;
        return follow(replica::start_scanner(subject, order_), subject,
                      [&] { return must_start_over(way, is_last); });
    }

    // Whether the running scan must be abandoned for another attempt.
    bool must_start_over(Way way, bool is_last) {
        if (way == Way::hold) return !is_last && has_sleeper_woken();
        tracer_->release();
        const auto shortage = way == Way::fork ? ways_.lack_of_room_for_copy() : std::nullopt;
        if (!shortage) return false;
        ways_.rule_out_fork(std::string(shortage->view()));
        copy_->kill();
        return true;
    }

    replica::SnapshotOrder order_;
    const pid_t process_, thread_;
    const std::string name_;
    const ProcessMemory memory_{thread_};
    Events& events_;
    const std::string auxiliary_vector_ = read_proc(thread_, "auxv");
    const Filters filters_ = examine_filters(process_);
    Descriptors descriptors_{process_, thread_};
    std::optional<FrozenAreas> areas_;
    Landmarks landmarks_{};
    WayChoice ways_{thread_, name_, events_};
    bool may_main_sleep_on_ = true;
    std::optional<SpareCode> code_;
    std::optional<BlockedCalls> calls_;
    std::optional<Tracer> tracer_;
    std::optional<ForkedCopy> copy_;
};

// Waits a second for another tracer to detach, since an earlier mi-scan may still be at work.
bool is_traced_for_long(pid_t thread) {
    for (const int64_t start = system::now_ns(); system::now_ns() - start < system::second;
         system::nap(millisecond)) {
        if (tracer_of(thread) == 0) return false;
    }
    return true;
}

// A 32-bit program's auxiliary vector has 32-bit fields, so its first 64-bit word has a value in the upper
// half.
bool has_32_bits(const std::string& auxiliary_vector) {
    return auxiliary_vector.size() >= sizeof(uint64_t) &&
           system::word_at(system::address_of(auxiliary_vector.data())) > UINT32_MAX;
}

// Each try may stop every thread for a moment, so they become rarer.
bool clean_up_within(int64_t patience, std::unique_ptr<Attachment>& attachment, bool follows_exec) {
    for (const int64_t start = system::now_ns(); !attachment->try_to_clean_up();) {
        const int64_t elapsed = system::now_ns() - start;
        if (elapsed > patience) return false;
        system::nap(std::clamp(elapsed / 4, 10 * millisecond, system::second));
        if (auto next = follows_exec ? attachment->follow_exec() : nullptr) attachment = std::move(next);
    }
    return true;
}

}  // namespace

Status attach(replica::SnapshotOrder order) {
    Events events;
    const auto process = static_cast<pid_t>(order.pid);
    const pid_t thread = living_thread_of(process);
    if (thread == 0) return refuse("process ", process, " has ended");
    const int error = ProcessMemory(thread).error();
    if (error == ESRCH) return refuse("process ", process, " is a kernel thread, or has ended");
    if (error != 0 || is_traced_for_long(thread))
        return refuse("cannot attach to process ", process, ": ", missing_permission(thread));
    if (has_32_bits(read_proc(thread, "auxv")))
        return refuse("process ", process, " is a 32-bit program, which mi does not support");

    auto attachment = std::make_unique<Attachment>(std::move(order), thread, events);
    const Status status = attachment->run();
    const bool is_clean = clean_up_within(100 * millisecond, attachment, false);
    if (status == replica::succeeded) replica::tell(control::reply_written);
    if (is_clean || status == replica::collided) return status;
    replica::tell(control::reply_staying);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    clean_up_within(600 * system::second, attachment, true);
    return status;
}

}  // namespace mi::attach
