// Defines the functions of <tricolor/tricolor.h>. One C++ file of a program includes this, after it
// has defined TRICOLOR_C_HEAP as its heap's type.
#pragma once

#ifndef TRICOLOR_C_HEAP
#error "define TRICOLOR_C_HEAP as the type of your heap before including <tricolor/c/define.hpp>"
#endif

#include <tricolor/c/binding.hpp>
#include <tricolor/tools/object_walk.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): that is its job

namespace tricolor::detail::c {

using Heap = TRICOLOR_C_HEAP;
using C = CBinding<Heap>;
using Encoding = Heap::Encoding;
using AtSafepoint = C::Refreshing;

static C::CMutator& state(tc_mutator* m) {
    return static_cast<C::CMutator&>(*m);
}
static Heap::Mutator& mutator(tc_mutator* m) {
    return state(m).mutator;
}
static const Heap& heap_of(const tc_heap* heap) {
    return reinterpret_cast<const C::CHeap*>(heap)->heap;
}

template <class Field>
static auto& field(const Field* given) {
    return from_c<Encoding>(*const_cast<Field*>(given));
}

/// Null if that throws.
template <class Made, class Handle>
static Handle* make(tc_error* error, auto&&... arguments) {
    Made* made = nullptr;
    attempt(error, [&] { made = new Made(arguments...); });
    return reinterpret_cast<Handle*>(made);
}

extern "C" {

const tc_error* tc_last_error(const tc_mutator* m) {
    return &static_cast<const C::CMutator*>(m)->error;
}

tc_options tc_default_options() {
    const HeapOptions usual;
    tc_options options{};
    options.pause_workers = options.concurrent_workers = -1;
    options.pacer = usual.pacer;
    options.room_factor = usual.room_factor;
    options.pause_goal_ns = usual.pause_goal.count();
    options.idle_delay_ns = usual.idle_delay.count();
    options.stuck_thread_warning_ns = usual.stuck_thread_warning.count();
    options.soft_lifetime_per_free_mib_ns = usual.soft_lifetime_per_free_mib.count();
    options.max_roots = std::size_t{1} << 20;
    return options;
}

tc_heap* tc_heap_create(const tc_options* options, tc_error* error) {
    return make<C::CHeap, tc_heap>(error, options != nullptr ? *options : tc_default_options());
}
void tc_heap_destroy(tc_heap* heap) {
    delete reinterpret_cast<C::CHeap*>(heap);
}

tc_stats tc_heap_stats(const tc_heap* heap) {
    const HeapStats all = heap_of(heap).stats();
    return {all.collections,
            all.allocated_bytes,
            all.max_bytes,
            all.capacity_bytes,
            all.committed_bytes,
            all.external_bytes,
            all.used_bytes,
            all.live_bytes,
            all.retained_bytes,
            all.pauses.count(),
            all.pauses.total().count(),
            all.pauses.longest().count()};
}

tc_phase tc_heap_phase(const tc_heap* heap) {
    const Phase phase = heap_of(heap).phase();
    return phase == Phase::idle ? TC_IDLE : phase < Phase::sweeping ? TC_MARKING : TC_RECLAIMING;
}

bool tc_heap_contains(const tc_heap* heap, const void* address) {
    return heap_of(heap).contains(address);
}

tc_mutator* tc_attach(tc_heap* heap, const char* name, tc_error* error) {
    return make<C::CMutator, C::CMutator>(error, *reinterpret_cast<C::CHeap*>(heap), name);
}
void tc_detach(tc_mutator* m) {
    delete static_cast<C::CMutator*>(m);
}

void tc_allow_any_thread(tc_mutator* m) {
    C::only_if<!C::Config::ambiguous_roots>(m,
                                            "ambiguous roots tie a mutator to its thread's stack",
                                            [](auto& self) { self.allow_any_thread(); });
}

void tc_block(tc_mutator* m) {
    require(!state(m).blocked, "tc_block was called twice");
    state(m).blocked.emplace(mutator(m));
}

void tc_unblock(tc_mutator* m) {
    require(state(m).blocked.has_value(), "tc_unblock was called without tc_block");
    state(m).blocked.reset();
    state(m).refresh();
}

void tc_begin_no_collection(tc_mutator* m) {
    state(m).thread().require_running();
    ++state(m).thread().no_collection_scopes;
}

void tc_end_no_collection(tc_mutator* m) {
    require(state(m).thread().no_collection_scopes != 0,
            "tc_end_no_collection was called without tc_begin_no_collection");
    state(m).thread().end_no_collection();
    state(m).refresh();
}

tc_mark tc_take_mark(tc_mutator* m) {
    state(m).thread().require_running();
    return {m->roots, state(m).thread().running.size(), state(m).thread().no_collection_scopes};
}

void tc_restore(tc_mutator* m, tc_mark mark) {
    if (state(m).blocked) tc_unblock(m);
    auto& thread = state(m).thread();
    require(mark.roots <= m->roots && mark.entered <= thread.running.size(),
            "tc_restore was given a mark whose roots had been popped");
    m->roots = mark.roots;
    thread.running.resize(mark.entered);
    thread.no_collection_scopes = mark.no_collection_scopes;
    state(m).refresh();
}

void tc_before_fork(tc_mutator* m) {
    mutator(m).before_fork();
}
void tc_after_fork_in_parent(tc_mutator* m) {
    AtSafepoint(m)->after_fork_in_parent();
}
void tc_after_fork_in_child(tc_mutator* m) {
    AtSafepoint(m)->after_fork_in_child();
}

void* tc_allocate_slowly(tc_mutator* m, uint64_t header, size_t bytes, unsigned options) {
    void* object = nullptr;
    attempt(&state(m).error, [&] {
        object = AtSafepoint(m)->allocate<Header>(
            header, bytes,
            {(options & TC_IMMOVABLE) != 0, (options & TC_POINTER_FREE) != 0,
             (options & TC_UNINITIALIZED) != 0, (options & TC_OPEN) != 0});
    });
    return object;
}

tc_value tc_load_slowly(tc_mutator* m, const tc_slot* slot) {
    return C::bits(mutator(m).load(field(slot)));
}
void tc_store_slowly(tc_mutator* m, tc_slot* slot, tc_value value) {
    mutator(m).store(field(slot), C::value(value));
}
void tc_init_slowly(tc_mutator* m, tc_slot* slot, tc_value value) {
    mutator(m).init(field(slot), C::value(value));
}
void tc_open_slowly(tc_mutator* m, const void* owner) {
    C::with_owners(m, [&](auto& self) { self.open(owner); });
}
void tc_poll_slowly(tc_mutator* m) {
    AtSafepoint(m)->poll();
}

tc_description tc_describe() {
    return {
        {offsetof(tc_mutator, buffer), offsetof(tc_buffer, top), offsetof(tc_buffer, limit),
         offsetof(tc_mutator, attention), offsetof(tc_mutator, open_stamp),
         offsetof(tc_mutator, tests_loads), offsetof(tc_mutator, slow_stores),
         offsetof(tc_mutator, slow_inits), offsetof(tc_mutator, heap_begin),
         offsetof(tc_mutator, heap_bytes), offsetof(tc_mutator, same_age_bytes),
         offsetof(tc_mutator, tracking), offsetof(tc_mutator, cards), offsetof(tc_mutator, fates)},
        C::Config::alignment,
        Encoding::address_mask,
        OwnerStamp::mask,
        std::countr_zero(C::Config::Layout::region_bytes),
        TC_CARD_SHIFT,
        C::Config::checked || C::Barrier::tests_loads,
        C::Config::checked || C::Barrier::sees_inits,
        tc_allocate_slowly,
        tc_load_slowly,
        tc_store_slowly,
        tc_init_slowly,
        tc_open_slowly,
        tc_poll_slowly};
}

uint64_t tc_update_header(tc_mutator* m, void* object, uint64_t cleared, uint64_t set) {
    return mutator(m).update_header(object,
                                    [=](std::uint64_t old) { return (old & ~cleared) | set; });
}

tc_status tc_identity_hash(tc_mutator* m, tc_value value, uint64_t* hash) {
    return attempt(&state(m).error, [&] { *hash = mutator(m).identity_hash(C::value(value)); });
}

void tc_add_external_bytes(tc_mutator* m, ptrdiff_t delta) {
    mutator(m).add_external_bytes(delta);
}

tc_value tc_exchange(tc_mutator* m, tc_slot* slot, tc_value value) {
    return C::bits(mutator(m).exchange(field(slot), C::value(value)));
}

bool tc_compare_exchange(tc_mutator* m, tc_slot* slot, tc_value* expected, tc_value desired) {
    Heap::Value seen = C::value(*expected);
    const bool has_swapped = mutator(m).compare_exchange(field(slot), seen, C::value(desired));
    *expected = C::bits(seen);
    return has_swapped;
}

void tc_copy(tc_mutator* m, tc_slot* to, const tc_slot* from, size_t count) {
    mutator(m).copy(from_c<Encoding>(to, count),
                    from_c<Encoding>(const_cast<tc_slot*>(from), count));
}
void tc_fill(tc_mutator* m, tc_slot* to, size_t count, tc_value value) {
    mutator(m).fill(from_c<Encoding>(to, count), C::value(value));
}

tc_value tc_load_weak(tc_mutator* m, const tc_weak_slot* slot) {
    return C::bits(mutator(m).load(field(slot)));
}
void tc_store_weak(tc_mutator* m, tc_weak_slot* slot, tc_value value) {
    mutator(m).store(field(slot), C::value(value));
}
bool tc_weak_refers_to(tc_mutator* m, const tc_weak_slot* slot, tc_value value) {
    return mutator(m).refers_to(field(slot), C::value(value));
}
bool tc_phantom_refers_to(tc_mutator* m, const tc_weak_slot* slot, tc_value value) {
    return mutator(m).refers_to(
        from_c<Encoding, Strength::phantom>(*const_cast<tc_weak_slot*>(slot)), C::value(value));
}
tc_value tc_load_soft(tc_mutator* m, const tc_soft_slot* slot) {
    return C::bits(mutator(m).load(field(slot)));
}
void tc_store_soft(tc_mutator* m, tc_soft_slot* slot, tc_value value) {
    mutator(m).store(field(slot), C::value(value));
}
void tc_store_ephemeron(tc_mutator* m, tc_ephemeron* ephemeron, tc_value key, tc_value value) {
    mutator(m).store(field(ephemeron), C::value(key), C::value(value));
}
tc_value tc_ephemeron_key(tc_mutator* m, const tc_ephemeron* ephemeron) {
    return C::bits(mutator(m).key(field(ephemeron)));
}
tc_value tc_ephemeron_value(tc_mutator* m, const tc_ephemeron* ephemeron) {
    return C::bits(mutator(m).value(field(ephemeron)));
}
void* tc_next_cleared(tc_mutator* m) {
    return mutator(m).next_cleared().value_or(nullptr);
}

tc_status tc_register_finalizer(tc_mutator* m, tc_value object) {
    return attempt(&state(m).error, [&] { mutator(m).register_finalizer(C::value(object)); });
}

tc_status tc_next_finalizable(tc_mutator* m, tc_value* object) {
    *object = 0;
    return attempt(&state(m).error, [&] {
        const auto& queue = state(m).finalizers;
        if (const auto next = queue ? queue->next(mutator(m)) : mutator(m).next_finalizable())
            *object = C::bits(*next);
    });
}

void tc_queue_all_finalizers(tc_mutator* m) {
    AtSafepoint(m)->queue_all_finalizers();
}

tc_handle* tc_handle_create(tc_mutator* m, tc_handle_kind kind, tc_value value) {
    const auto holding = [&](auto type) {
        return make<C::Handle, tc_handle>(&state(m).error, type, mutator(m), C::value(value));
    };
    if (kind == TC_PIN) return holding(std::in_place_type<Heap::Pin>);
    return kind == TC_WEAK_ROOT ? holding(std::in_place_type<Heap::WeakRoot>)
                                : holding(std::in_place_type<Heap::GlobalRoot>);
}

tc_value tc_handle_get(tc_mutator* m, const tc_handle* handle) {
    const auto* held = reinterpret_cast<const C::Handle*>(handle);
    if (const auto* root = std::get_if<Heap::GlobalRoot>(held))
        return C::bits(root->get(mutator(m)));
    if (const auto* root = std::get_if<Heap::WeakRoot>(held)) return C::bits(root->get(mutator(m)));
    return C::bits(std::get_if<Heap::Pin>(held)->get());
}

void tc_handle_set(tc_mutator* m, tc_handle* handle, tc_value value) {
    auto* held = reinterpret_cast<C::Handle*>(handle);
    if (auto* root = std::get_if<Heap::GlobalRoot>(held))
        return root->set(mutator(m), C::value(value));
    if (auto* root = std::get_if<Heap::WeakRoot>(held))
        return root->set(mutator(m), C::value(value));
    fail("tc_handle_set was given a pin");
}

void tc_handle_destroy(tc_handle* handle) {
    delete reinterpret_cast<C::Handle*>(handle);
}

tc_root_source* tc_root_source_create(tc_mutator* m, void (*visit_all)(tc_root_visitor*, void*),
                                      void* context) {
    return make<Heap::RootSource, tc_root_source>(
        &state(m).error, mutator(m), [=](Heap::RootVisitor& visitor) {
            visit_all(reinterpret_cast<tc_root_visitor*>(&visitor), context);
        });
}
void tc_root_source_destroy(tc_root_source* source) {
    delete reinterpret_cast<Heap::RootSource*>(source);
}

void tc_visit_values(tc_root_visitor* visitor, tc_value* values, size_t count) {
    (*reinterpret_cast<Heap::RootVisitor*>(visitor))(
        std::span(reinterpret_cast<Heap::Value*>(values), count));
}
void tc_visit_pointer(tc_root_visitor* visitor, void** pointer) {
    reinterpret_cast<Heap::RootVisitor*>(visitor)->places(
        [=](Places& places) { places.strong(*pointer); });
}

tc_status tc_enter(tc_mutator* m, const void* owner) {
    return attempt(&state(m).error,
                   [&] { C::with_owners(m, [&](auto& self) { self.enter(owner); }); });
}
void* tc_leave(tc_mutator* m) {
    return mutator(m).leave();
}
void tc_register_disposal(tc_mutator* m, const void* object) {
    C::only_if<HasDispose<C::Model>>(m, "tc_register_disposal needs `dispose` in the model",
                                     [&](auto& self) { self.register_disposal(object); });
}
bool tc_retain(tc_mutator* m, const void* object) {
    return mutator(m).retain(object);
}

void tc_collect(tc_mutator* m) {
    AtSafepoint(m)->collect();
}
void tc_collect_young(tc_mutator* m) {
    AtSafepoint(m)->collect_young();
}
uint64_t tc_start_collection(tc_mutator* m) {
    return AtSafepoint(m)->start_collection().number;
}
void tc_wait_for(tc_mutator* m, uint64_t ticket) {
    AtSafepoint(m)->wait_for({ticket});
}
bool tc_has_ended(const tc_heap* heap, uint64_t ticket) {
    return heap_of(heap).has_ended({ticket});
}
bool tc_step(tc_mutator* m, int64_t budget_ns) {
    return AtSafepoint(m)->step(Duration(budget_ns));
}
void tc_stop_collecting(tc_mutator* m) {
    mutator(m).stop_collecting();
}
void tc_restart_collecting(tc_mutator* m) {
    mutator(m).restart_collecting();
}

tc_status tc_for_each_object(tc_mutator* m, void (*visit)(void*, void*), void* context) {
    return attempt(&state(m).error, [&] {
        for_each_object(*AtSafepoint(m), [&](void* object) {
            state(m).refresh();
            visit(object, context);
        });
    });
}

}  // extern "C"
}  // namespace tricolor::detail::c

// NOLINTEND(misc-definitions-in-headers)
