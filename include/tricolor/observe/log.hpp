// Which topics are logged, and where the lines go.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include <tricolor/base/contract.hpp>
#include <tricolor/observe/json_line.hpp>
#include <tricolor/observe/observer.hpp>

namespace tricolor::detail {

enum class Topic { gc, phases, refs, queues, remset, json };

class Log {
public:
    /// A wrong topic in the options is the programmer's, and is refused. One in the environment
    /// is the operator's, and must not keep the program from running.
    explicit Log(const LogOptions& options) : sink_(options.sink) {
        enable(options.topics, [](LogLine& error) { reject_option(std::string(error.text())); });
        TRICOLOR_BEGIN_LENIENCE
        const char* variable = options.ignore_environment ? nullptr : std::getenv("TRICOLOR_LOG");
        TRICOLOR_END_LENIENCE
        if (variable == nullptr) return;
        enable(variable, [](LogLine& /*error*/) {});  // first, to know the form of the complaint
        enable(variable, [this](LogLine& error) {
            error.add(" (in TRICOLOR_LOG)");
            shows(Topic::json) ? write(JsonLine("error").add("message", error.text()).close())
                               : write(error);
        });
    }

    /// The other topics give the details of the line that `gc` prints, so each implies it.
    [[nodiscard]] bool shows(Topic topic) const {
        return topic == Topic::gc ? topics_ != 0 : (topics_ & bit(topic)) != 0;
    }

    void write(const LogLine& line) const { sink_ ? sink_(line.text()) : line.print(); }

private:
    struct Known {
        std::string_view name;
        unsigned bits;
    };

    static constexpr unsigned bit(Topic topic) { return 1U << static_cast<unsigned>(topic); }

    void enable(std::string_view list, FunctionRef<void(LogLine&)> complain) {
        const std::array known{
            Known{"gc", bit(Topic::gc)},         Known{"phases", bit(Topic::phases)},
            Known{"refs", bit(Topic::refs)},     Known{"queues", bit(Topic::queues)},
            Known{"remset", bit(Topic::remset)}, Known{"all", bit(Topic::json) - 1},
            Known{"json", bit(Topic::json)}};
        while (!list.empty()) {
            const std::string_view word = list.substr(0, list.find_first_of(", \t\r\n"));
            list.remove_prefix(std::min(list.size(), word.size() + 1));
            const Known* const last = known.data() + known.size();
            const Known* found = std::find_if(known.data(), last, [&](const Known& topic) {
                return std::equal(word.begin(), word.end(), topic.name.begin(), topic.name.end(),
                                  [](char given, char lower) {
                                      return given == lower || given == lower - 'a' + 'A';
                                  });
            });
            if (found != last) {
                topics_ |= found->bits;
            } else if (!word.empty()) {
                LogLine error;
                error.add("unknown log topic ").add_quoted(word.substr(0, 64));
                error.add("; the known ones are");
                for (const Known& topic : known) error.add(" %s", topic.name.data());
                complain(error);
            }
        }
    }

    std::function<void(std::string_view)> sink_;
    unsigned topics_ = 0;
};

}  // namespace tricolor::detail
