// Lets one program hold a build of itself for each collector, and pick one by name.
#pragma once

#include <map>
#include <string>

namespace collectors {

/// Each build adds its entry point before `main` runs; see `offer` in chosen.hpp.
template <class Entry>
std::map<std::string, Entry>& registry() {
    static std::map<std::string, Entry> entries;
    return entries;
}

}  // namespace collectors
