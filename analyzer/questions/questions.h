// Every question, for the command line and the page, which ask them all.
#pragma once

#include "questions/check/check.h"
#include "questions/common/caveats.h"
#include "questions/cycles/cycles.h"
#include "questions/diff/diff.h"
#include "questions/history/history.h"
#include "questions/layout/layout.h"
#include "questions/leaks/leaks.h"
#include "questions/list/list.h"
#include "questions/show/show.h"
#include "questions/summary/summary.h"
#include "questions/tiers/tiers.h"
#include "questions/top/top.h"
#include "questions/tree/tree.h"
#include "questions/waste/waste.h"
#include "questions/why/why.h"
