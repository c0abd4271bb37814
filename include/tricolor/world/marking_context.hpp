// The last marking's record, the next one's, and what builds it.
#pragma once

#include <tricolor/mark/marker.hpp>
#include <tricolor/world/memory.hpp>

namespace tricolor::engine {

template <class Config>
class MarkingContext : Stationary {
    using Record = MarkingRecord<Config>;
    struct NoBits {
        explicit NoBits(const auto&... /*unused*/) {}
    };
    static constexpr bool has_words = HasWords<typename Config::Bitmap>;

    std::array<Record, 2> records_;
    const std::unique_ptr<RefProcessorBase> references_;
    const std::unique_ptr<MarkLoop<Config>> loop_;
    [[TRICOLOR_OVERLAPS]] std::conditional_t<has_words, NoBits,
                                             MarkBitmapT<Config::alignment, typename Config::Os>>
        spare_bits_;

public:
    MarkingContext(const Setup<Config>& setup, const Memory<Config>& memory)
        : records_{Record(memory.layout, setup.objects, setup.workers, setup.os),
                   Record(memory.layout, setup.objects, setup.workers, setup.os)},
          references_(setup.objects.make_references(memory.layout.heap(), setup.workers, setup.os)),
          loop_(setup.objects.make_mark_loop(memory.layout.heap(), *references_)),
          spare_bits_(memory.layout.heap(), Use::sparse, setup.os),
          marker(memory.layout, setup.objects, memory.starts, *loop_, setup.workers, setup.os) {
        if (!setup.options.pretouch) return;
        for (Record& record : records_)
            record.snapshot.make_resident(setup.options.min_bytes / Config::Layout::region_bytes);
    }

    /// Undoes `marker.use_loop`.
    void use_usual_loop() { marker.use_loop(*loop_); }

    /// With the memory's lock held, for what a mutator has just been given.
    void judge_too(const auto& regions, AddressRange memory) const {
        if (!Config::incremental_update || !records_new_objects) return;
        building->snapshot.view().layout().for_each_piece(
            memory, [&](RegionIndex region, AddressRange /*segment*/) {
                building->snapshot.extend(region, regions.top(region));
            });
    }

    /// A bit for each granule, for a pause to use and leave clear. They may be those of `building`,
    /// so during a marking only those of regions with nothing below TAMS are free.
    [[nodiscard]] BitmapView<Config::alignment> spare_bits() const {
        if constexpr (has_words) {
            return building->snapshot.marks();
        } else {
            return spare_bits_.view();
        }
    }

    [[nodiscard]] std::size_t table_bytes() const {
        return 2 * records_[0].table_bytes() + references.table_bytes() + marker.table_bytes();
    }

    // These four change only in pauses.
    Record* building = &records_.front();
    Record* completed = &records_.back();
    /// Says which objects are dead: `completed`, or `building` once its marking has closed.
    const Record* deciding = completed;
    bool records_new_objects = false;  // in `building`

    RefProcessorBase& references = *references_;
    Marker<Config> marker;
};

}  // namespace tricolor::engine
