// Random programs on a heap of any composition, against a shadow of it.
#pragma once

#include <tricolor/testing/random_program.hpp>
#include <tricolor/testing/threads.hpp>

namespace tricolor::testing {

/// The model of the heaps that `check_heap` takes. It has tagged values, and every kind of field.
using Model = detail::kit::TaggedModel;

struct RandomTest {
    std::uint64_t seed = 1;
    unsigned threads = 4;
    std::size_t rounds = 3;
    std::size_t operations = 3000;  ///< of each thread, in each round
    /// With no `max_bytes`, the heap gets 1024 regions. A `soft_policy` that goes by the clock is
    /// replaced by `always_clear`.
    HeapOptions options{};
};

/// Threads change one heap and a plain copy of its graph at random, with every kind of root,
/// reference and object. After each round the heap has to hold exactly what the copy can reach.
/// With `checked`, each collection is verified too, and a lost object stops the process at once.
template <class Heap>
Report check_heap(RandomTest test = {},
                  const typename detail::kit::Subject<Heap>::Parts::Os& os = {}) {
    namespace kit = detail::kit;
    HeapOptions& options = test.options;
    if (options.max_bytes == 0) options.max_bytes = 1024 * kit::Subject<Heap>::Parts::region_bytes;
    if (options.soft_policy == SoftPolicy::least_recently_used)
        options.soft_policy = SoftPolicy::always_clear;

    Heap heap(options, {}, os);
    kit::TestMutator<Heap> main(heap);
    kit::Shadow<Heap> shadow(test.threads * test.rounds * test.operations / 3 + 2000,
                             options.soft_policy == SoftPolicy::until_out_of_memory);
    const typename Heap::GlobalRoot board(main, main.array(600));
    shadow.adopt(board.get(main));
    for (std::size_t round = 0; round < test.rounds && shadow.report.passed(); ++round) {
        {
            const typename Heap::Blocked waiting(main);
            kit::on_threads(test.threads, [&](unsigned index) {
                const bool found_room = engine::try_allocating([&] {
                    kit::TestMutator<Heap> mutator(heap);
                    const std::uint64_t seed =
                        engine::mix_bits(test.seed) + round * test.threads + index;
                    kit::RandomProgram<Heap>(heap, mutator, shadow, board, seed)
                        .run(test.operations);
                });
                shadow.report.expect(found_room, "the heap ran out of memory");
            });
        }
        kit::collect_to_fixpoint(heap, main, shadow, board);
    }
    return shadow.report;
}

}  // namespace tricolor::testing
