#include "engine.h"

#include <vector>

struct Gear {
    long teeth[9] = {};
};

struct Engine {
    Gear* spare = new Gear;
    std::vector<Gear*> gears{new Gear, new Gear};
};

Engine* start_engine() { return new Engine; }
