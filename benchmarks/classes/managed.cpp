// The workloads on <tricolor/managed.hpp>.
#include <tricolor/managed.hpp>

#include "report.hpp"

namespace gc = tricolor::managed;

struct Managed {
    template <class T>
    using Object = gc::Collected;
    template <class T>
    using Field = gc::Member<T>;
    template <class T>
    using Back = gc::Member<T>;
    template <class T>
    using Local = T*;
    template <class T>
    using Array = gc::Vector<gc::Member<T>>;

    struct Words : gc::Collected {
        void trace(gc::Visitor& /*visit*/) const {}
        std::uint64_t first;
    };

    template <class T, class... Arguments>
    [[gnu::always_inline]] static T* make(Arguments&&... arguments) {
        return gc::make<T>(std::forward<Arguments>(arguments)...);
    }
    static Words* make_words(std::size_t count) {
        return gc::make<Words>(gc::Trailing{8 * (count - 1)});
    }
    static std::uint64_t* words(Words* object) { return reinterpret_cast<std::uint64_t*>(object); }

    template <class T>
    static T* raw(T* pointer) {
        return pointer;
    }
    template <class T>
    static T* raw(const gc::Member<T>& member) {
        return member;
    }
    static auto* lock(const auto& member) { return member.get(); }
};

int main(int /*count*/, char** arguments) {  // NOLINT(bugprone-exception-escape)
    const gc::Heap heap;
    classes::run(classes::all_for<Managed>(), arguments[1]);
}
