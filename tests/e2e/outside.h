// For tests of processes that have not loaded the library.
#pragma once

#include "harness.h"

namespace mi::test {

inline Launch bare(Launch launch = {}) {
    launch.settings.insert({"PRELOAD", ""});
    return launch;
}

inline Words attach_command(pid_t process, const Path& output) {
    return {mi_path(), "snapshot", "--attach", std::to_string(process), "-o", output};
}

inline Outcome try_attach(pid_t process) {
    return run(attach_command(process, new_directory() / "attached.xml"));
}

inline Path attached(pid_t process) {
    Path snapshot = new_directory() / "attached.xml";
    output_of(attach_command(process, snapshot));
    return snapshot;
}

inline Path attached_to(const Words& command, const Launch& launch = {}) {
    Profiled program(command, bare(launch));
    Path snapshot = attached(program.id());
    program.finish();
    return snapshot;
}

inline Words gaps_of(const Path& snapshot) { return attributes(snapshot, "//gap/@kind"); }

}  // namespace mi::test
