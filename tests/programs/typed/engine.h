#pragma once

// Only the library knows what an Engine holds.
struct Engine;
Engine* start_engine();
