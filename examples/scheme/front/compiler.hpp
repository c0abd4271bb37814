// Compiles top-level forms, one at a time, into a growing program.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "bytecode.hpp"

namespace scheme {

class Compiler {
public:
    /// Throws `SyntaxError`, after which the names that `form` defines mean what they did before.
    CompiledForm compile(const Syntax& form);

    /// The index of the global that `name` means now, which is added if it is new.
    std::uint32_t global(const std::string& name);
    /// The same for what it means in the prelude.
    std::uint32_t original(std::string_view name);

    /// Doubles the globals. Code compiled from now on sees the second half, so that whatever it
    /// redefines, the prelude and the derived forms keep the originals.
    void end_prelude();

    Program program;

private:
    friend class FormCompiler;
    using Indices = std::unordered_map<std::string, std::uint32_t>;

    Indices globals_;
    Indices originals_;
    std::unordered_set<std::string> defined_;  // by the program, so no longer keywords
    bool in_prelude_ = true;
};

}  // namespace scheme
