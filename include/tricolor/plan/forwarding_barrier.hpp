// The barrier piece that lets objects be copied beside the mutators.
#pragma once

#include <tricolor/plan/barrier.hpp>
#include <tricolor/plan/from_space.hpp>

namespace tricolor::engine {

/// While a `FromSpace` is armed, a load gives only new copies, and makes one if need be. So no
/// store writes a stale reference, and a cell that has been healed stays so.
struct ForwardingBarrier {
    template <class Config>
    class Local : public BarrierHooks<Local<Config>> {
    public:
        /// For the plan's `attach`.
        void watch(FromSpace<Config>& from_space) {
            from_space_ = &from_space;
            forwarding_ = from_space.forwarding();
            evacuate_ = [](const Local& self, Address object) {
                return self.from_space_->evacuate(object, self.copies_,
                                                  FromSpace<Config>::mutator_refill_bytes);
            };
        }
        /// In a pause.
        void retire_buffer() { copies_ = {}; }

        /// The acquire pairs with the driver's release, for a thread that no handshake has reached.
        void synchronize() { is_armed_ = from_space_->is_armed.load(acquire); }

        [[nodiscard, TRICOLOR_INLINE]] bool may_be_stale(const void* object) const {
            return is_armed_ && forwarding_.contains(object);
        }
        [[nodiscard]] Address current(Address object) const { return evacuate_(*this, object); }

        void describe(BarrierTables& tables) const {
            if (is_armed_) tables.fates = forwarding_.fates();
        }

    private:
        bool is_armed_ = false;
        Forwarding<Config> forwarding_;
        FromSpace<Config>* from_space_ = nullptr;
        Address (*evacuate_)(const Local&, Address) =
            nullptr;  // so that a file which only loads does not compile it
        mutable CopyBuffer copies_;
    };
};

}  // namespace tricolor::engine
