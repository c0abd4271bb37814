// One pass from core forms to bytecode. Closures copy variables, so assigned ones live in boxes.
#include "compiler.hpp"

#include <algorithm>
#include <map>

#include "errors.hpp"
#include "expander.hpp"

namespace scheme {
namespace {

std::string_view visible(std::string_view name) {
    return name.substr(name.starts_with(hidden_mark) ? 1 : 0);
}

std::uint32_t narrow(std::size_t index) {
    return static_cast<std::uint32_t>(index);
}

}  // namespace

class FormCompiler {
public:
    explicit FormCompiler(Compiler& compiler) : compiler_(compiler), program_(compiler.program) {}

    CompiledForm top_level(const Syntax& form) {
        find_assignments(*form);
        Function& function = program_.functions.emplace_back();
        scopes_.push_back({&function});
        grow(1);
        Forms forms;
        for (const Syntax& name : flatten(form, forms)) defined_.insert(name->text);
        sequence(forms, Position::tail, true);
        compiler_.defined_.merge(defined_);
        program_.constant_count += constants_.size();
        return {&function, program_.constant_count - constants_.size(), std::move(constants_)};
    }

private:
    enum class Position { operand, tail };

    struct Variable {
        std::size_t scope;
        std::size_t slot;
        bool is_boxed;
    };

    /// A function that is being compiled.
    struct Scope {
        Function* function;
        std::size_t height = 0;  // of its frame, at the end of the code so far
        std::size_t closure_slot = 0;
        std::vector<Variable> captures{};
        std::map<std::pair<std::size_t, std::size_t>, std::size_t> capture_indices{};
    };

    Scope& scope() { return scopes_.back(); }
    std::vector<Instruction>& code() { return scope().function->code; }

    void grow(std::ptrdiff_t slots) {
        scope().height += static_cast<std::size_t>(slots);
        scope().function->frame_size = std::max(scope().function->frame_size, scope().height);
    }

    std::size_t emit(Op op, std::ptrdiff_t growth, std::size_t a = 0, std::size_t b = 0) {
        code().push_back({op, narrow(a), narrow(b)});
        grow(growth);
        return code().size() - 1;
    }

    void land(std::size_t jump) { code()[jump].a = narrow(code().size() - jump - 1); }

    void finish(Position position) {
        if (position == Position::tail) emit(Op::leave, 0);
    }

    /// It goes by name alone, which at worst boxes a variable needlessly.
    void find_assignments(const Datum& form) {
        if (form.items.size() == 3 && form.items[0]->text == "set!") {
            assigned_.insert(form.items[1]->text);
        }
        for (const Syntax& item : form.items) find_assignments(*item);
        if (form.tail) find_assignments(*form.tail);
    }

    const Variable* find(const std::string& name) const {
        const auto found = variables_.find(name);
        return found == variables_.end() || found->second.empty() ? nullptr : &found->second.back();
    }

    std::string_view keyword_of(const Syntax& name) const {
        const bool is_standard = name->is_symbol() && find(name->text) == nullptr &&
                                 !defined_.contains(name->text) &&
                                 !compiler_.defined_.contains(name->text);
        return is_standard ? visible(name->text) : "";
    }

    std::string_view head_of(const Syntax& form) const {
        return form->is_list() && !form->items.empty() ? keyword_of(form->items[0]) : "";
    }

    Syntax expanded(const Syntax& form) const {
        if (head_of(form).empty()) return nullptr;
        return expand(form, [this](const Syntax& name) { return keyword_of(name); });
    }

    /// Gives `names` to the slots from `first` on.
    void bind(const Forms& names, std::size_t first, bool are_definitions = false) {
        for (std::size_t i = 0; i < names.size(); ++i) {
            const std::string& name = names[i]->text;
            const Variable* other = find(name);
            if (other != nullptr && other->scope == scopes_.size() && other->slot >= first &&
                other->slot < first + i && !are_definitions) {
                throw SyntaxError(names[i]->line, std::string(visible(name)) + " is bound twice");
            }
            const bool is_boxed = are_definitions || assigned_.contains(name);
            if (is_boxed) emit(Op::box, 0, first + i);
            variables_[name].push_back({scopes_.size(), first + i, is_boxed});
        }
    }

    void unbind(const Forms& names) {
        for (const Syntax& name : names) variables_[name->text].pop_back();
    }

    /// Pushes what the variable's slot holds, which may be a box.
    void push_slot(const Variable& variable) {
        if (variable.scope == scopes_.size()) {
            emit(Op::local, 1, variable.slot);
            return;
        }
        const auto [entry, is_new] = scope().capture_indices.try_emplace(
            {variable.scope, variable.slot}, scope().captures.size());
        if (is_new) scope().captures.push_back(variable);
        emit(Op::captured, 1, scope().closure_slot, entry->second);
    }

    void reference(const std::string& name) {
        const Variable* variable = find(name);
        if (variable == nullptr) {
            emit(Op::global, 1, compiler_.global(name));
            return;
        }
        push_slot(*variable);
        if (variable->is_boxed) {
            emit(Op::unbox, 0, program_.box_names.size());
            program_.box_names.emplace_back(visible(name));
        }
    }

    void assign(const Syntax& name, const Syntax& value, bool is_definition) {
        if (!name->is_symbol()) throw SyntaxError(name->line, "expected the name of a variable");
        expression(value, Position::operand, name->text);
        if (const Variable* variable = find(name->text)) {
            push_slot(*variable);
            emit(Op::set_box, -1);
        } else {
            emit(Op::set_global, 0, compiler_.global(name->text), is_definition ? 1 : 0);
        }
    }

    void expression(Syntax form, Position position, std::string_view name = "lambda") {
        check_nesting(++depth_, form->line);
        while (Syntax simpler = expanded(form)) form = std::move(simpler);
        const std::string_view head = head_of(form);
        if (head == "if") {
            conditional(items_of(form, head, 3, 4), position);
        } else if (head == "begin") {
            sequence(drop(form, 1)->items, position);
        } else if (head == "let") {
            let(form, position);
        } else {
            operation(form, name);
            finish(position);
        }
        --depth_;
    }

    /// A form with no subform in tail position.
    void operation(const Syntax& form, std::string_view name) {
        const std::string_view head = head_of(form);
        const bool is_hidden = !head.empty() && form->items[0]->text[0] == hidden_mark;
        if (form->is_symbol()) {
            reference(form->text);
        } else if (form->kind != Datum::Kind::list || head == "quote") {
            emit(Op::constant, 1, program_.constant_count + constants_.size());
            constants_.push_back(head.empty() ? form : items_of(form, head, 2, 2)[1]);
        } else if (head == "lambda") {
            lambda(items_of(form, head, 3)[1], drop(form, 2), name, {});
        } else if (head == "recursive-lambda" && is_hidden) {
            recursive_lambda(form);
        } else if (head == "set!" || (head == "initialize!" && is_hidden)) {
            const Forms& items = items_of(form, head, 3, 3);
            assign(items[1], items[2], is_hidden);
        } else if (head == "define") {
            throw SyntaxError(form->line, "a definition cannot stand where a value is needed");
        } else {
            call(items_of(form, "call", 1));
        }
    }

    void conditional(const Forms& items, Position position) {
        expression(items[1], Position::operand);
        const std::size_t to_alternative = emit(Op::jump_if_false, -1);
        expression(items[2], position);
        const std::size_t to_end = emit(Op::jump, -1);
        land(to_alternative);
        sequence({items.begin() + 3, items.end()}, position);
        land(to_end);
    }

    void sequence(const Forms& forms, Position position, bool may_define = false) {
        if (forms.empty()) {
            emit(Op::unspecified, 1);
            finish(position);
        }
        for (const Syntax& form : forms) {
            const bool is_last = &form == &forms.back();
            const bool defines = may_define && head_of(form) == "define";
            expression(defines ? initialization(form) : form,
                       is_last ? position : Position::operand);
            if (!is_last) emit(Op::pop, -1);
        }
    }

    static Syntax initialization(const Syntax& definition) {
        const Syntax& target = definition->items[1];
        const int line = definition->line;
        if (!target->is_symbol()) {
            return fill("(initialize! $0 (lambda $1 @2))",
                        {target->items[0], drop(target, 1), drop(definition, 2)}, line);
        }
        const Forms& items = items_of(definition, "define", 2, 3);
        return fill(items.size() == 2 ? "(begin)" : "(initialize! $1 $2)", items, line);
    }

    /// Adds `form` to `forms` with each `begin` spliced, and returns the names that it defines.
    Forms flatten(const Syntax& form, Forms& forms) {
        const std::string_view head = head_of(form);
        if (head == "define-values" || head == "define-record-type" || head == "cond-expand") {
            return flatten(expanded(form), forms);
        }
        Forms names;
        if (head == "begin") {
            check_nesting(++depth_, form->line);
            for (std::size_t i = 1; i < form->items.size(); ++i) {
                for (Syntax& name : flatten(form->items[i], forms)) {
                    names.push_back(std::move(name));
                }
            }
            --depth_;
            return names;
        }
        forms.push_back(form);
        if (head != "define") return names;
        const Syntax& target = items_of(form, head, 2)[1];
        const bool is_procedure = target->kind == Datum::Kind::list && !target->items.empty();
        return parameters_of(make_list({is_procedure ? target->items[0] : target}, form->line));
    }

    void body(const Syntax& list, Position position) {
        Forms forms;
        const Forms names = flatten(fill("(begin @0)", {list}, list->line), forms);
        for (std::size_t i = 0; i < names.size(); ++i) emit(Op::unassigned, 1);
        bind(names, scope().height - names.size(), true);
        sequence(forms, position, true);
        end_block(names);
    }

    void end_block(const Forms& names) {
        unbind(names);
        if (!names.empty()) emit(Op::slide, -std::ssize(names), names.size());
    }

    void let(const Syntax& form, Position position) {
        Forms names;
        for (const Syntax& binding : items_of(items_of(form, "let", 3)[1], "let", 0)) {
            names.push_back(items_of(binding, "let", 2, 2)[0]);
            expression(binding->items[1], Position::operand, names.back()->text);
        }
        bind(parameters_of(make_list(names, form->line)), scope().height - names.size());
        body(drop(form, 2), position);
        end_block(names);
    }

    /// Inside it, the name in `self`, if there is one, means the running closure.
    void lambda(const Syntax& formals, const Syntax& forms, std::string_view name,
                const Forms& self) {
        const Forms parameters = parameters_of(formals);
        const std::size_t index = program_.functions.size();
        Function& function = program_.functions.emplace_back();
        function.name = visible(name);
        function.has_rest = !formals->is_list();
        function.required = parameters.size() - (function.has_rest ? 1 : 0);
        scopes_.push_back({.function = &function, .closure_slot = parameters.size()});
        grow(std::ssize(parameters) + 1);
        bind(self, parameters.size());
        bind(parameters, 0);
        body(forms, Position::tail);
        unbind(parameters);
        unbind(self);
        const std::vector<Variable> captures = std::move(scope().captures);
        scopes_.pop_back();
        for (const Variable& variable : captures) push_slot(variable);
        emit(Op::closure, 1 - std::ssize(captures), index, captures.size());
    }

    /// The procedure of a named `let`, which needs no box unless the name is assigned.
    void recursive_lambda(const Syntax& form) {
        const Syntax& name = form->items[1];
        if (assigned_.contains(name->text)) {
            expression(fill("(letrec (($0 (lambda @1))) $0)", {name, drop(form, 2)}, form->line),
                       Position::operand);
        } else {
            lambda(form->items[2], drop(form, 3), name->text, {name});
        }
    }

    void call(const Forms& items) {
        static const std::map<std::string_view, Op> in_line{{"car", Op::car},
                                                            {"cdr", Op::cdr},
                                                            {"null?", Op::is_null},
                                                            {"pair?", Op::is_pair},
                                                            {"not", Op::is_false},
                                                            {"cons", Op::cons},
                                                            {"eq?", Op::is_eq},
                                                            {"+", Op::add},
                                                            {"-", Op::subtract},
                                                            {"=", Op::equal},
                                                            {"<", Op::less},
                                                            {">", Op::greater},
                                                            {"vector-ref", Op::vector_ref}};
        const std::size_t count = items.size() - 1;
        for (std::size_t i = 1; i <= count; ++i) expression(items[i], Position::operand);
        const auto found = in_line.find(keyword_of(items[0]));
        if (found != in_line.end() && operand_count(found->second) == count) {
            emit(found->second, 1, compiler_.global(items[0]->text),
                 compiler_.original(found->first));
        } else {
            expression(items[0], Position::operand);
            emit(Op::call, 0, count);
        }
        grow(1 - std::ssize(items));
    }

    Compiler& compiler_;
    Program& program_;
    std::vector<Scope> scopes_;
    std::unordered_map<std::string, std::vector<Variable>> variables_;  // the innermost is last
    std::unordered_set<std::string> assigned_;
    std::unordered_set<std::string> defined_;
    Forms constants_;
    std::size_t depth_ = 0;
};

CompiledForm Compiler::compile(const Syntax& form) {
    return FormCompiler(*this).top_level(form);
}

std::uint32_t Compiler::global(const std::string& name) {
    Indices& indices = in_prelude_ || name.starts_with(hidden_mark) ? originals_ : globals_;
    const auto [entry, is_new] =
        indices.try_emplace(std::string(visible(name)), narrow(program.global_names.size()));
    if (is_new) program.global_names.push_back(entry->first);
    return entry->second;
}

std::uint32_t Compiler::original(std::string_view name) {
    return global(hidden_mark + std::string(name));
}

void Compiler::end_prelude() {
    in_prelude_ = false;
    defined_.clear();
    for (const std::string& name : std::vector(program.global_names)) {
        if (!name.starts_with('%')) globals_[name] = narrow(program.global_names.size());
        program.global_names.push_back(name);
    }
}

}  // namespace scheme
