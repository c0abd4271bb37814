// The five reference workloads, with their own model, on the heap that collected classes have.
#include "../runtime.hpp"
#include "report.hpp"

struct Parts : tricolor::DefaultParts {
    static constexpr bool ambiguous_roots = true;
};
using Heap = tricolor::MarkRegionHeap<workloads::Model, Parts>;

struct Runtime : workloads::Runtime<Heap> {
    using workloads::Runtime<Heap>::Runtime;

    struct Root {
        Root(Runtime& /*runtime*/, workloads::Object* first) : object(first) {}
        [[nodiscard]] workloads::Object* get() const { return object; }
        void set(workloads::Object* next) { object = next; }

        workloads::Object* object;
    };
};

int main(int /*count*/, char** arguments) {  // NOLINT(bugprone-exception-escape)
    Heap heap;
    Runtime runtime(heap);
    const auto bound = [&](auto workload) {
        return [&runtime, workload](workloads::Stalls& stalls) {
            return workload(runtime, {}, stalls);
        };
    };
    classes::run({{"trees", bound(workloads::trees<Runtime>)},
                  {"splay", bound(workloads::splay<Runtime>)},
                  {"ring", bound(workloads::ring<Runtime>)},
                  {"cache", bound(workloads::cache<Runtime>)},
                  {"graph", bound(workloads::graph<Runtime>)}},
                 arguments[1]);
}
