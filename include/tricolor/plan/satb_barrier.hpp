// The barrier piece that lets marking run beside the mutators.
#pragma once

#include <tricolor/plan/barrier.hpp>

namespace tricolor::engine {

/// While a marking runs, it logs each value that is overwritten: snapshot at the beginning.
struct SatbBarrier {
    static constexpr bool keeps_snapshot = true;

    template <class Config>
    struct Local : BarrierHooks<Local<Config>> {
        static void describe(BarrierTables& /*tables*/) {}
    };

    template <class Config>
    requires Config::concurrent_marking class Local<Config> : public BarrierHooks<Local<Config>> {
        using Queue = typename Config::SATBQueueSet::Queue;

    public:
        void attach(World<Config>& world) {
            marker_ = &world.marking.marker;
            log_ = [](Local& self, Address object) { self.marker_->log(self.queue_, object); };
            log_all_ = [](Local& self, std::span<const Address> objects) {
                self.marker_->log_all(self.queue_, objects);
            };
        }
        void synchronize() { marker_->satb().synchronize(queue_); }
        void flush() { marker_->flush(queue_); }
        static void describe(BarrierTables& /*tables*/) {}

        [[nodiscard]] bool is_logging() const { return queue_.active(); }
        void log(Address object) {
            if (object != nullptr) log_(*this, object);
        }

        void log_all(std::span<const Address> objects) { log_all_(*this, objects); }

    private:
        Marker<Config>* marker_ = nullptr;
        // Pointers, so that a file which only stores does not compile the marker.
        void (*log_)(Local&, Address) = nullptr;
        void (*log_all_)(Local&, std::span<const Address>) = nullptr;
        Queue queue_;
    };
};

}  // namespace tricolor::engine
