// One rule for each derived form. The names that start with % are defined by the prelude or the VM.
#include "expander.hpp"

#include <algorithm>
#include <map>

#include "errors.hpp"

namespace scheme {
namespace {

using Kind = Datum::Kind;

Syntax substitute(const Syntax& shape, const Forms& parts, int line) {
    const auto part = [&](const Syntax& name) {
        return parts.at(std::stoul(name->text.substr(1)));
    };
    if (shape->is_symbol()) {
        return shape->text[0] == '$' ? part(shape) : make_symbol(hidden_mark + shape->text, line);
    }
    if (!shape->is_list()) return shape;
    Forms items;
    for (const Syntax& item : shape->items) {
        if (item->text.starts_with('@')) {
            items.insert(items.end(), part(item)->items.begin(), part(item)->items.end());
        } else {
            items.push_back(substitute(item, parts, line));
        }
    }
    return make_list(std::move(items), line);
}

class Expansion {
public:
    Expansion(const Syntax& form, const KeywordOf& keyword_of)
        : form_(form), keyword_of_(keyword_of), keyword_(keyword_of(form->items[0])) {}

    [[nodiscard]] Syntax result() const {
        const std::string_view k = keyword_;
        if (k == "when") return with("(if $0 (begin @1))", {at(1), from(2)});
        if (k == "unless") return with("(if $0 (begin) (begin @1))", {at(1), from(2)});
        if (k == "and") return chain("#t", "(if $0 (and @1) #f)");
        if (k == "or") return chain("#f", "(let ((value $0)) (if value value (or @1)))");
        if (k == "cond") return cond();
        if (k == "case") return case_form();
        if (k == "do") return do_loop();
        if (k == "quasiquote") return quasiquote(only_operand(), 1);
        if (k == "case-lambda") return with("(%case-lambda @0)", {each(from(1), "(lambda @0)")});
        if (k == "parameterize") return parameterize();
        if (k == "guard") return guard();
        if (k == "delay") return with("(%lazy (lambda () (%eager $0)))", {only_operand()});
        if (k == "delay-force") return with("(%lazy (lambda () $0))", {only_operand()});
        if (k == "cond-expand") return cond_expand();
        if (k == "import") return with("(begin)", {});
        if (k == "define-syntax" || k == "let-syntax" || k == "letrec-syntax") {
            throw SyntaxError(form_->line, "macros are not supported");
        }
        return binding_form();
    }

private:
    [[nodiscard]] Syntax binding_form() const {
        const std::string_view k = keyword_;
        if (k == "let") return at(1)->is_symbol() ? named_let() : nullptr;
        if (k == "let*") return sequential("(let ($0) (let* $1 @2))");
        if (k == "let*-values") return sequential("(let-values ($0) (let*-values $1 @2))");
        if (k == "letrec" || k == "letrec*") return letrec();
        if (k == "let-values") return let_values();
        if (k == "define-values") return define_values();
        if (k == "define-record-type") return record_type();
        return nullptr;
    }

    [[nodiscard]] Syntax with(const char* shape, const Forms& parts) const {
        return fill(shape, parts, form_->line);
    }
    [[nodiscard]] Syntax list(Forms items) const {
        return make_list(std::move(items), form_->line);
    }
    [[nodiscard]] const Forms& items(const Syntax& part, std::size_t least = 0,
                                     std::size_t most = SIZE_MAX) const {
        return items_of(part, keyword_, least, most);
    }
    [[nodiscard]] Syntax at(std::size_t index) const { return items(form_, index + 1)[index]; }
    [[nodiscard]] Syntax only_operand() const { return items(form_, 2, 2)[1]; }
    /// The operands from `index` on, of which there must be one.
    [[nodiscard]] Syntax from(std::size_t index) const {
        items_of(form_, keyword_, index + 1);
        return drop(form_, index);
    }

    template <class Rewrite>
    [[nodiscard]] Syntax map(const Syntax& parts, Rewrite rewrite) const {
        Forms results;
        for (const Syntax& part : items(parts)) results.push_back(rewrite(part));
        return list(std::move(results));
    }
    [[nodiscard]] Syntax each(const Syntax& lists, const char* shape,
                              std::size_t most = SIZE_MAX) const {
        return map(lists,
                   [&](const Syntax& one) { return with(shape, {list(items(one, 2, most))}); });
    }
    [[nodiscard]] Syntax column(const Syntax& bindings, std::size_t index) const {
        return map(bindings, [&](const Syntax& binding) { return items(binding, 2, 2)[index]; });
    }

    /// Each link of a chain becomes a level of nesting, so a long one is refused before any work.
    [[nodiscard]] const Forms& links(const Syntax& parts) const {
        check_nesting(items(parts).size(), form_->line);
        return parts->items;
    }

    [[nodiscard]] Syntax chain(const char* if_empty, const char* shape) const {
        if (links(form_).size() == 1) return with(if_empty, {});
        return form_->items.size() == 2 ? at(1) : with(shape, {at(1), from(2)});
    }

    [[nodiscard]] Syntax sequential(const char* shape) const {
        if (links(at(1)).empty()) return with("(let () @0)", {from(2)});
        return with(shape, {at(1)->items[0], drop(at(1), 1), from(2)});
    }

    [[nodiscard]] bool is_else(const Syntax& clause) const {
        return keyword_of_(items(clause, 1)[0]) == "else";
    }
    /// What follows `=>` in a clause, if it has one.
    [[nodiscard]] Syntax receiver(const Syntax& clause) const {
        const bool has_arrow = items(clause, 1).size() > 1 && keyword_of_(clause->items[1]) == "=>";
        return has_arrow ? items(clause, 3, 3)[2] : nullptr;
    }

    [[nodiscard]] Syntax cond() const {
        if (links(form_).size() == 1) return with("(begin)", {});
        const Syntax clause = at(1);
        const Syntax others = drop(form_, 2);
        const Syntax test = items(clause, 1)[0];
        if (is_else(clause)) {
            if (!others->items.empty()) throw SyntaxError(clause->line, "else must come last");
            return with("(begin @0)", {drop(clause, 1)});
        }
        if (const Syntax to = receiver(clause)) {
            return with("(let ((value $0)) (if value ($1 value) (cond @2)))", {test, to, others});
        }
        if (clause->items.size() == 1) return with("(or $0 (cond @1))", {test, others});
        return with("(if $0 (begin @1) (cond @2))", {test, drop(clause, 1), others});
    }

    [[nodiscard]] Syntax case_form() const {
        check_nesting(form_->items.size(), form_->line);
        const Syntax clauses = map(from(2), [&](const Syntax& clause) {
            const Syntax to = receiver(clause);
            const Syntax body = to ? with("($0 key)", {to}) : with("(begin @0)", {drop(clause, 1)});
            if (is_else(clause)) return with("(else $0)", {body});
            return with("((memv key '$0) $1)", {list(items(clause->items[0])), body});
        });
        return with("(let ((key $0)) (cond @1))", {at(1), clauses});
    }

    [[nodiscard]] Syntax do_loop() const {
        const Syntax bindings = map(
            at(1), [&](const Syntax& variable) { return with("($0 $1)", items(variable, 2, 3)); });
        const Syntax steps = map(at(1), [](const Syntax& variable) {
            return variable->items[variable->items.size() == 3 ? 2 : 0];
        });
        const Syntax test = items(at(2), 1)[0];
        return with("(let loop $0 (if $1 (begin @2) (begin @3 (loop @4))))",
                    {bindings, test, drop(at(2), 1), drop(form_, 3), steps});
    }

    [[nodiscard]] Syntax named_let() const {
        return with("((recursive-lambda $0 $1 @2) @3)",
                    {at(1), column(at(2), 0), from(3), column(at(2), 1)});
    }

    [[nodiscard]] Syntax letrec() const {
        return with("(let () @0 (let () @1))", {each(at(1), "(define @0)", 2), from(2)});
    }

    /// Hides the names in `formals`, and adds `(name hidden-name)` to `pairs` for each.
    [[nodiscard]] Syntax rename(const Syntax& formals, Forms& pairs) const {
        Forms names;
        for (const Syntax& name : parameters_of(formals)) {
            names.push_back(make_symbol(hidden_mark + (" " + name->text), name->line));
            pairs.push_back(list({name, names.back()}));
        }
        if (formals->is_list()) return list(names);
        return make_list({names.begin(), names.end() - 1}, form_->line, names.back());
    }

    [[nodiscard]] Syntax let_values() const {
        Forms pairs;
        Forms formals;
        for (const Syntax& binding : links(at(1))) {
            formals.push_back(rename(items(binding, 2, 2)[0], pairs));
        }
        Syntax body = with("(let $0 @1)", {list(pairs), from(2)});
        for (std::size_t i = formals.size(); i-- != 0;) {
            body =
                with("(%receive $0 (lambda $1 $2))", {at(1)->items[i]->items[1], formals[i], body});
        }
        return body;
    }

    [[nodiscard]] Syntax define_values() const {
        Forms pairs;
        const Syntax formals = rename(items(form_, 3, 3)[1], pairs);
        const Syntax declarations =
            map(list(pairs), [&](const Syntax& pair) { return with("(define $0)", pair->items); });
        return with("(begin @0 (%receive $1 (lambda $2 @3 #f)))",
                    {declarations, at(2), formals, each(list(pairs), "(initialize! @0)")});
    }

    [[nodiscard]] Syntax record_type() const {
        const Syntax type = at(1)->is_symbol() ? at(1) : items(at(1), 1)[0];
        // A second name, since a constructor or a field may be called what the type is.
        const Syntax tag = make_symbol(hidden_mark + (" " + type->text + " type"), type->line);
        Forms definitions{with("(define $0 (%record #f '$1))", {tag, type}),
                          with("(define $0 $1)", {type, tag}),
                          with("(define ($0 object) (%record? object $1))", {at(3), tag})};
        Forms fields;
        const Syntax specifications = drop(form_, 4);
        for (const Syntax& field : specifications->items) {
            const Forms names = field->is_symbol() ? Forms{field} : items(field, 1, 3);
            fields.push_back(names[0]);
            const Syntax slot = share({Kind::number, field->line, exact(std::ssize(fields))});
            for (std::size_t i = 1; i < names.size(); ++i) {
                definitions.push_back(
                    with(i == 1 ? "(define ($0 record) (%record-ref record $1 $2))"
                                : "(define ($0 record value) (%record-set! record $1 $2 value))",
                         {names[i], tag, slot}));
            }
        }
        if (at(2)->kind != Kind::boolean) definitions.push_back(constructor(tag, list(fields)));
        return with("(begin @0)", {list(definitions)});
    }

    [[nodiscard]] Syntax constructor(const Syntax& tag, const Syntax& fields) const {
        const Syntax head = at(2)->is_symbol() ? with("($0 @1)", {at(2), fields}) : at(2);
        std::map<std::string, Syntax> unused;
        for (const Syntax& name : parameters_of(drop(list(items(head, 1)), 1))) {
            unused[name->text] = name;
        }
        const Syntax values = map(fields, [&](const Syntax& field) {
            return unused.erase(field->text) != 0 ? field : with("#f", {});
        });
        if (!unused.empty()) {
            throw SyntaxError(head->line, unused.begin()->first + " is not a field");
        }
        return with("(define $0 (%record $1 @2))", {head, tag, values});
    }

    /// The keyword, if the items from `first` on are a quasiquotation or an unquotation.
    [[nodiscard]] std::string_view quotation(const Syntax& datum, std::size_t first = 0) const {
        if (!datum->is_list() || datum->items.size() != first + 2) return {};
        const std::string_view k = keyword_of_(datum->items[first]);
        return k == "quasiquote" || k == "unquote" || k == "unquote-splicing" ? k : "";
    }

    /// A list becomes one call of `append`, so that its length costs no nesting.
    [[nodiscard]] Syntax quasiquote(const Syntax& datum, int level) const {
        if (datum->items.empty()) return with("'$0", {datum});
        if (const std::string_view k = quotation(datum); !k.empty()) {
            level += k == "quasiquote" ? 1 : -1;
            if (level == 0) return datum->items[1];
            return with("(cons '$0 $1)", {datum->items[0], quasiquote(drop(datum, 1), level)});
        }
        Forms segments;
        std::size_t i = 0;
        for (; i < datum->items.size() && quotation(datum, i).empty(); ++i) {
            const Syntax& item = datum->items[i];
            const bool splices = level == 1 && quotation(item) == "unquote-splicing";
            segments.push_back(splices ? item->items[1]
                                       : with("(list $0)", {quasiquote(item, level)}));
        }
        if (i < datum->items.size() || datum->tail) {
            segments.push_back(quasiquote(drop(datum, i), level));
        }
        return with(datum->kind == Kind::list ? "(append @0)" : "(list->vector (append @0))",
                    {list(std::move(segments))});
    }

    [[nodiscard]] Syntax parameterize() const {
        return with("(%parameterize (list @0) (list @1) (lambda () @2))",
                    {column(at(1), 0), column(at(1), 1), from(2)});
    }

    /// The tests run where the object was raised, and pick a thunk to run after the escape.
    [[nodiscard]] Syntax guard() const {
        const Syntax variable = items(at(1), 1)[0];
        const Syntax clauses = map(drop(at(1), 1), [&](const Syntax& clause) {
            const Syntax test = items(clause, 1)[0];
            if (const Syntax to =
                    clause->items.size() == 1 ? with("values", {}) : receiver(clause)) {
                return with("($0 => (lambda (value) (lambda () ($1 value))))", {test, to});
            }
            return with("($0 (lambda () @1))", {test, drop(clause, 1)});
        });
        return with("(%guard (lambda () @0) (lambda ($1) (cond @2)))",
                    {from(2), variable, clauses});
    }

    [[nodiscard]] bool has_feature(const Syntax& feature) const {
        if (feature->is_symbol()) return feature->text == "r7rs" || feature->text == "else";
        const Forms& parts = items(feature, 1);
        const auto holds = [&](const Syntax& part) { return has_feature(part); };
        if (parts[0]->text == "and") return std::all_of(parts.begin() + 1, parts.end(), holds);
        if (parts[0]->text == "or") return std::any_of(parts.begin() + 1, parts.end(), holds);
        const Syntax operand = items(feature, 2, 2)[1];
        return parts[0]->text == "not" ? !holds(operand) : items(operand, 1)[0]->text == "scheme";
    }

    [[nodiscard]] Syntax cond_expand() const {
        const Syntax clauses = from(1);
        for (const Syntax& clause : clauses->items) {
            if (has_feature(items(clause, 1)[0])) return with("(begin @0)", {drop(clause, 1)});
        }
        return with("(begin)", {});
    }

    const Syntax& form_;
    const KeywordOf& keyword_of_;
    std::string_view keyword_;
};

}  // namespace

Syntax expand(const Syntax& form, const KeywordOf& keyword_of) {
    return Expansion(form, keyword_of).result();
}

Syntax fill(const char* shape, const Forms& parts, int line) {
    static std::map<const char*, Syntax> shapes;
    Syntax& parsed = shapes[shape];
    if (!parsed) {
        Port port(Port::Direction::input, shape);
        parsed = read_datum(port);
    }
    return substitute(parsed, parts, line);
}

const Forms& items_of(const Syntax& list, std::string_view what, std::size_t least,
                      std::size_t most) {
    if (!list->is_list() || list->items.size() < least || list->items.size() > most) {
        throw SyntaxError(list->line, "malformed " + std::string(what));
    }
    return list->items;
}

Syntax drop(const Syntax& list, std::size_t first) {
    const auto begin = list->items.begin() + static_cast<std::ptrdiff_t>(first);
    return make_list({begin, list->items.end()}, list->line, list->tail);
}

Forms parameters_of(const Syntax& formals) {
    Forms names = formals->kind == Kind::list ? formals->items : Forms{formals};
    if (formals->tail) names.push_back(formals->tail);
    for (const Syntax& name : names) {
        if (!name->is_symbol()) throw SyntaxError(name->line, "expected the name of a variable");
    }
    return names;
}

}  // namespace scheme
