// Reads forms from standard input, evaluates them and prints their values.
#pragma once

#include "front/system.hpp"

#include "machine.hpp"
#include "port_builtins.hpp"

namespace scheme::COLLECTOR_NAMESPACE {

/// The loop is not in Scheme, so that it gets through its input even when nothing can be allocated.
class Repl {
public:
    explicit Repl(Context& vm)
        : vm_(vm), input_(port_of(vm.shared.code.original_value("%stdin"))) {}

    void run() {
        while (const Syntax form = next_form()) {
            try {
                renew_reserve();
                vm_.stack.push(vm_.compile(form, input_.name()));
                Machine(vm_).run("%evaluate-and-print", 1);
            } catch (const std::bad_alloc& error) {
                reserve_ = {};
                recover_from(error);
            } catch (const std::exception& error) {
                recover_from(error);
            }
        }
    }

private:
    /// Null at the end of the input.
    Syntax next_form() {
        const Heap::Blocked blocked(vm_.mutator);
        return input_.use([this](Port& port) -> Syntax {
            while (port.is_open()) {
                try {
                    return prompt_and_read(port);
                } catch (const SyntaxError& error) {
                    print_error(located(error, port.name()).what());
                    port.skip_line();
                }
            }
            return nullptr;
        });
    }

    Syntax prompt_and_read(Port& port) const {
        do {
            if (is_terminal_ && port.may_wait()) std::fputs("> ", stdout);
            port.peek_byte();
        } while (skip_blank_line(port));
        Syntax form = read_datum(port);
        if (form) skip_blank_line(port);  // so that a form that reads gets the next line
        if (!form && is_terminal_) std::fputs("\n", stdout);
        return form;
    }

    /// Skips the rest of the line if it has arrived and holds no more than a comment.
    static bool skip_blank_line(Port& port) {
        const auto is_at = [&](std::u32string_view any) {
            return !port.may_wait() && any.find(port.peek_byte()) != std::u32string_view::npos;
        };
        while (is_at(U" \t")) port.read_byte();
        if (!is_at(U";\r\n")) return false;
        port.skip_line();
        return true;
    }

    void recover_from(const std::exception& error) {
        vm_.reset();
        const Heap::Blocked blocked(vm_.mutator);
        print_error(error.what());
    }

    /// The reserve is given up when the heap is full, to leave room for the form that frees what
    /// filled it. It is taken back only when as much again is free.
    void renew_reserve() {
        if (reserve_.get(vm_.mutator) != false_value) return;
        constexpr std::size_t length = 2 * Parts::region_bytes - 64;
        try {
            const Heap::Root spare(vm_.mutator, vm_.make(Type::bytevector, length));
            reserve_.set(vm_.mutator, vm_.make(Type::bytevector, length));
        } catch (const tc::OutOfMemory&) {  // the form may still fit
        }
    }

    Context& vm_;
    SharedPort& input_;
    Heap::GlobalRoot reserve_;
    bool is_terminal_ = is_terminal(stdin);
};

}  // namespace scheme::COLLECTOR_NAMESPACE
