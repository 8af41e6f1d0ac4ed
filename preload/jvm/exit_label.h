#pragma once

namespace mi::jvm_agent {

// Of the snapshot that MI_AT_EXIT adds in a JVM, whose heap is gone when the process exits.
inline constexpr const char* exit_label = "JVM exit";

}  // namespace mi::jvm_agent
