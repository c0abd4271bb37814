// The last marking's record, the next one's, and what builds it.
#pragma once

#include <array>

#include <tricolor/cycle/memory.hpp>
#include <tricolor/mark/marker.hpp>

namespace tricolor::detail {

template <class Config>
struct MarkingContext : Stationary {
    using Record = CycleRecord<Config>;

    MarkingContext(const Setup<Config>& setup, const Memory<Config>& memory)
        : records{Record(memory.layout, setup.objects, setup.workers, setup.os),
                  Record(memory.layout, setup.objects, setup.workers, setup.os)},
          references(memory.layout.heap(), setup.workers, setup.os),
          marker(memory.layout, setup.objects, memory.starts, references, setup.workers, setup.os) {
        if (!setup.options.pretouch) return;
        for (Record& record : records)
            record.snapshot.make_resident(setup.options.min_bytes / Config::Layout::region_bytes);
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return 2 * records[0].table_bytes() + references.table_bytes() + marker.table_bytes();
    }

    std::array<Record, 2> records;

    // These four change only in pauses.
    Record* building = &records.front();
    Record* completed = &records.back();
    /// Says which objects are dead: `completed`, or `building` once its marking has closed.
    const Record* deciding = completed;
    bool records_new_objects = false;  // in `building`

    typename Config::References references;
    Marker<Config> marker;
};

}  // namespace tricolor::detail
