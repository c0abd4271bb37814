// Brings a heap through `fork`, into a child that has only the forking thread.
#pragma once

#include <mutex>

#include <tricolor/heap/collector.hpp>

namespace tricolor::detail {

/// The forking mutator is the driver and has stopped the others. It also holds each lock under
/// which a thread that is no running mutator changes anything, so nothing is inherited half-done.
template <class Config>
struct ForkHooks {
    Collector<Config>& collector;
    MutatorThread<Config>& self;

    void before() {
        const NoCancellation no_cancellation;
        auto& world = collector.world;
        world.mutators.safepoints.begin_collecting(self);
        collector.scheduler.become_driver();
        collector.scheduler.background().suspend();
        world.mutators.stop_for_fork();
        struct Undo {
            ForkHooks* hooks;
            ~Undo() {
                if (hooks != nullptr) hooks->resume(/*in_child=*/false);
            }
        } if_thrown{this};
        auto& stacks = collector.other_stacks.emplace();
        world.mutators.for_each_stopped_thread([&](const Participant& thread) {
            if (!thread.is_calling_thread() && !thread.has_ended())
                stacks.push_back(stack_of(thread.owner));
        });
        if_thrown.hooks = nullptr;
        for_each_lock([](std::mutex& mutex) { mutex.lock(); });
    }

    void in_parent() {
        unlock();
        resume(/*in_child=*/false);
    }

    void in_child() {
        auto& world = collector.world;
        unlock();
        collector.fork_watch.forget_threads();
        world.mutators.for_each_stopped_thread([&](MutatorThread<Config>& thread) {
            if (Safepoints::survives_fork(thread)) return;
            collector.give_up_claims(thread);
            thread.scoped.thaw_all();
            for (auto* entered = thread.innermost_entered; entered != nullptr;
                 entered = entered->outer)
                entered->resumer_roots->thaw_all();
            collector.drop_entered_sources(thread);
        });
        world.mutators.safepoints.forget_other_threads();
        world.mutators.roots.forget_threads(span_of(*collector.other_stacks));
        if (auto* code_roots = world.mutators.roots.code_roots)
            code_roots->forget_within(span_of(*collector.other_stacks));

        auto& observer = world.setup.reporter.observer();
        if constexpr (requires { observer.after_fork_in_child(); }) observer.after_fork_in_child();
        resume(/*in_child=*/true);
    }

private:
    void for_each_lock(FunctionRef<void(std::mutex&)> visit) {
        if (auto* code_roots = collector.world.mutators.roots.code_roots)
            visit(code_roots->mutex());
        collector.world.mutators.roots.for_each_lock(visit);
        visit(collector.world.mutators.safepoints.mutex());
    }

    void unlock() {
        require(self.is_stopped() && collector.other_stacks.has_value(),
                "a fork hook was called without before_fork");
        for_each_lock([](std::mutex& mutex) { mutex.unlock(); });
    }

    void resume(bool in_child) {
        collector.other_stacks.reset();
        collector.world.mutators.safepoints.resume();
        collector.scheduler.stop_driving(in_child);
        collector.world.mutators.safepoints.end_collecting(self);
    }
};

}  // namespace tricolor::detail
