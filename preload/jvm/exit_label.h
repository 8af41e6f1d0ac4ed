#pragma once

namespace mi::jvm_agent {

// The label of the snapshot that MI_AT_EXIT takes when the JVM shuts down. The Java heap is gone by the time
// the process exits.
inline constexpr const char* exit_label = "JVM exit";

}  // namespace mi::jvm_agent
