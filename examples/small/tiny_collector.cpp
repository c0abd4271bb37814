// A parallel mark-and-sweep collector for pairs, made of two of the parts and no `HeapT`.
#include <array>
#include <thread>
#include <vector>

#include <tricolor/space/mark_bitmap.hpp>
#include <tricolor/work/task_queue_set.hpp>
namespace tc = tricolor;

struct Pair {
    std::array<Pair*, 2> parts;
};

class Collector {
public:
    std::vector<Pair*> roots;

    /// Null if every pair is live.
    Pair* make(Pair* first, Pair* second) {
        if (free_ == nullptr) {
            roots.insert(roots.end(), {first, second});
            collect();
            roots.resize(roots.size() - 2);
        }
        Pair* pair = free_;
        if (pair != nullptr) free_ = std::exchange(pair->parts, {first, second})[0];
        return pair;
    }

private:
    void collect() {
        marks_.clear_range(all_);
        for (Pair* root : roots) grey(0, root);
        {
            const std::jthread helper([this] { mark(1); });
            mark(0);
        }
        for (Pair& pair : pairs_) {
            if (!marks_.is_marked(&pair)) pair.parts[0] = std::exchange(free_, &pair);
        }
    }

    void mark(unsigned worker) {
        queues_.enter();
        do {
            for (std::optional<Pair*> pair;
                 (pair = queues_.pop(worker)) || (pair = queues_.steal(worker));) {
                scan(worker, **pair);
            }
        } while (queues_.offer_termination() == tc::Termination::more_work);
    }

    void scan(unsigned worker, const Pair& pair) {
        for (Pair* part : pair.parts) grey(worker, part);
    }

    void grey(unsigned worker, Pair* pair) {
        if (pair == nullptr || !marks_.mark(pair)) return;
        if (!queues_.push(worker, pair)) scan(worker, *pair);  // the queues were refused memory
    }

    std::vector<Pair> pairs_ = std::vector<Pair>(50'000);
    tc::AddressRange all_{reinterpret_cast<tc::Address>(pairs_.data()),
                          reinterpret_cast<tc::Address>(pairs_.data() + pairs_.size())};
    tc::MarkBitmapT<sizeof(Pair)> marks_{all_};
    tc::TaskQueueSetT<Pair*> queues_{2};
    Pair* free_ = nullptr;
};

int main() {
    Collector collector;
    collector.roots.push_back(nullptr);
    int made = 0;
    for (Pair* kept = nullptr; (kept = collector.make(nullptr, collector.roots[0])) != nullptr;
         ++made) {
        collector.roots[0] = kept;
        for (int garbage = 0; garbage < 10; ++garbage) collector.make(kept, kept);
    }
    int length = 0;
    for (Pair* at = collector.roots[0]; at != nullptr; at = at->parts[1]) ++length;
    return length == made && made == 50'000 ? 0 : 1;
}
