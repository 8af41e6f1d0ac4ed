// Every question's answer, for those who present them all.
#pragma once

#include "queries/caveats.h"
#include "queries/check.h"
#include "queries/cycles.h"
#include "queries/diff.h"
#include "queries/layout.h"
#include "queries/leaks.h"
#include "queries/past.h"
#include "queries/show.h"
#include "queries/summary.h"
#include "queries/tiers.h"
#include "queries/top.h"
#include "queries/tree.h"
#include "queries/waste.h"
#include "queries/why.h"
