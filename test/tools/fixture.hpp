// A moving heap whose types have names, for the tests of the tools.
#pragma once

#include <sstream>

#include <tricolor/tools/heap_snapshot.hpp>
#include <tricolor/tools/timeline.hpp>
#include <tricolor/tools/why_alive.hpp>

#include "../support/harness.hpp"
#include "../support/objects.hpp"
#include "../support/test_os.hpp"

namespace test {

using Json = nlohmann::json;

inline constexpr const char* awkward_name = "say \"hi\"\\\n\x01\xff<b>";
inline constexpr const char* awkward_name_as_text = "say \"hi\"\\\n\x01\uFFFD<b>";

/// An object's id is the position of its type's name.
struct NamedModel : TaggedIn<std::uint64_t> {
    const std::vector<std::string>* names;

    [[nodiscard]] std::string type_name(const void* object, std::uint64_t /*header*/) const {
        return names->at(static_cast<std::size_t>(static_cast<const Object*>(object)->id));
    }
};

struct ToolParts : tc::CheckedParts {
    using Os = TestOs;
    using Observer = tc::TimelineObserver<>;
};

using Heap = tc::G1Heap<NamedModel, ToolParts>;
using Value = Heap::Value;
using Holder = NamedModel::Holder;

// Of two fields of a holder.
inline constexpr std::size_t second_offset = 24;
inline constexpr std::size_t ephemeron_offset = 72;

inline Holder& at(Value value) {
    return *static_cast<Holder*>(Heap::Encoding::address_of(value));
}

/// Eden is far larger than a test's graph, so values stay valid until the test asks for a pause.
struct Fixture {
    explicit Fixture(const tc::HeapOptions& options = {.max_bytes = 16 << 20,
                                                       .pause_workers = 2,
                                                       .concurrent_workers = 0})
        : heap(options, NamedModel{{}, &names}, TestOs(os)) {}

    Value make(const std::string& type, tc::AllocationOptions options = {}) {
        auto* object = mutator.allocate<Holder>(static_cast<std::uint64_t>(Kind::holder),
                                                sizeof(Holder), options);
        object->id = names.size();
        names.push_back(type);
        return NamedModel::reference(object);
    }

    /// Makes an object in a slot of `parent`.
    Value child(Value parent, const std::string& type, std::size_t slot = 0) {
        const Value made = make(type);
        mutator.store(at(parent).strong.at(slot), made);
        return made;
    }

    OsControl os;
    std::vector<std::string> names;
    Heap heap;
    Heap::Mutator mutator{heap, "main"};
};

/// Takes some bytes and then no more, like a full disk.
class FullDisk : public std::streambuf {
public:
    FullDisk() { setp(room_.data(), room_.data() + room_.size()); }

private:
    std::array<char, 100> room_{};
};

}  // namespace test
