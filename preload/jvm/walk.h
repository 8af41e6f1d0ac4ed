#pragma once

#include "hotspot.h"
#include "tags.h"

namespace mi::jvm {

// Describes every reachable Java object, its references and the roots. It runs no Java code.
void describe_java_heap(const Java& java, Tags& tags, const Geometry& geometry);

}  // namespace mi::jvm
