// pprof's profile.proto, gzipped. The enums are its field numbers.
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <protozero/pbf_writer.hpp>

#include "outputs/exports/formats.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

namespace profile {
enum {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    time_nanos = 9,
    period_type = 11,
    period,
    comment,
    default_sample_type
};
}
namespace value_type {
enum { type = 1, unit };
}
namespace sample {
enum { location_id = 1, value };
}
namespace mapping {
enum { id = 1, filename = 5, has_functions = 7 };
}
namespace location {
enum { id = 1, mapping_id, line = 4 };
}
namespace line {
enum { function_id = 1, number };
}
namespace function {
enum { id = 1, name, filename = 4 };
}

using protozero::pbf_writer;

class Profile {
public:
    Profile() { strings_.id_of(""); }

    void add_header(const Process& process, bool has_allocated) {
        add_value_type(profile::sample_type, "inuse_objects", "count");
        add_value_type(profile::sample_type, "inuse_space", "bytes");
        if (has_allocated) {
            add_value_type(profile::sample_type, "alloc_objects", "count");
            add_value_type(profile::sample_type, "alloc_space", "bytes");
            writer_.add_int64(profile::comment,
                              text("alloc_objects and alloc_space are estimates from samples"));
            writer_.add_int64(profile::default_sample_type, text("inuse_space"));
        }
        add_value_type(profile::period_type, "space", "bytes");
        writer_.add_int64(profile::period, 1);
        writer_.add_uint64(profile::time_nanos, process.time_ms * 1'000'000);
        pbf_writer entry(writer_, profile::mapping);
        entry.add_uint64(mapping::id, 1);
        entry.add_int64(mapping::filename, text(process.program));
        entry.add_bool(mapping::has_functions, true);
    }

    // A frame is a location, and ids start at 1.
    void add_frame(uint32_t index, const Samples::Frame& frame) {
        const size_t colon = std::min(frame.location.rfind(':'), frame.location.size());
        const std::string file = frame.location.substr(0, colon);
        const auto [known, is_new] =
            functions_.try_emplace({text(frame.name), text(file)}, functions_.size() + 1);
        if (is_new) {
            pbf_writer entry(writer_, profile::function);
            entry.add_uint64(function::id, known->second);
            entry.add_int64(function::name, known->first.first);
            entry.add_int64(function::filename, known->first.second);
        }
        pbf_writer entry(writer_, profile::location);
        entry.add_uint64(location::id, index + 1);
        entry.add_uint64(location::mapping_id, 1);
        pbf_writer place(entry, location::line);
        place.add_uint64(line::function_id, known->second);
        if (!file.empty())
            place.add_uint64(line::number, parse_number(frame.location.substr(colon + 1)).value_or(0));
    }

    void add_sample(std::vector<uint32_t> frames, std::span<const uint64_t> values) {
        for (uint32_t& frame : frames) frame++;
        pbf_writer entry(writer_, profile::sample);
        entry.add_packed_uint64(sample::location_id, frames.begin(), frames.end());
        entry.add_packed_uint64(sample::value, values.begin(), values.end());
    }

    void add_strings() {
        for (const std::string& each : strings_.names()) writer_.add_string(profile::string_table, each);
    }

    // What has been added since the last call.
    std::string take() { return std::exchange(bytes_, {}); }

private:
    // Protocol buffers require valid UTF-8.
    int64_t text(const std::string& name) { return strings_.id_of(printable(name)); }

    void add_value_type(int field, const char* type, const char* unit) {
        pbf_writer entry(writer_, field);
        entry.add_int64(value_type::type, text(type));
        entry.add_int64(value_type::unit, text(unit));
    }

    std::string bytes_;
    pbf_writer writer_{bytes_};
    NameTable strings_;
    std::map<std::pair<int64_t, int64_t>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const Samples& samples, const Process& process, std::FILE* out) {
    std::unique_ptr<gzFile_s, decltype(&gzclose)> packed(gzdopen(dup(fileno(out)), "wb"), &gzclose);
    Profile profile;
    const auto check = [](bool done) {
        if (!done) throw Error("cannot write the profile: {}", std::strerror(errno));
    };
    const auto flush = [&] {
        const std::string bytes = profile.take();
        check(gzfwrite(bytes.data(), 1, bytes.size(), packed.get()) == bytes.size());
    };
    profile.add_header(process, samples.has_allocated);
    for (uint32_t index = 0; index < samples.frames.size(); index++)
        profile.add_frame(index, samples.frames[index]);
    for (uint32_t branch = 0; branch < samples.branches.size(); branch++) {
        const Amount live = samples.branches[branch].amount, allocated = samples.branches[branch].allocated;
        if (live.count + allocated.count == 0) continue;
        const uint64_t values[] = {live.count, live.size, allocated.count, allocated.size};
        profile.add_sample(samples.frames_of(branch), std::span(values, samples.has_allocated ? 4 : 2));
        flush();
    }
    profile.add_strings();
    flush();
    check(gzclose(packed.release()) == Z_OK);
}

}  // namespace mi
