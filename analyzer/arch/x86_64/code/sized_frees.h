// Since C++14 a compiler may pass an object's size to `operator delete`. That tells the size of a class that
// has no debug information.
#pragma once

#include "arch/code/control_flow.h"

namespace mi::code {

// The largest size that the function itself passes when it frees something. 0 if it frees nothing, or
// anything without a constant size.
uint64_t largest_sized_free(ControlFlow& flow, Place function);

}  // namespace mi::code
