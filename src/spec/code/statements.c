/* The grammar of statements. */
#include "spec/code/parser.h"

/* A snippet's last statement needs no `;`. */
static void end_statement(jf_parser *parser) {
    if (!jf_has_ended(parser))
        jf_expect(parser, ";");
}

static jf_operand read_test(jf_parser *parser) {
    const jf_operand test = jf_read_expression(parser);
    jf_check_is_no_array(parser, &test);
    return test;
}

static jf_operand read_condition(jf_parser *parser) {
    jf_expect(parser, "(");
    const jf_operand condition = read_test(parser);
    jf_expect(parser, ")");
    return condition;
}

/* A chain of `else if` is a loop, so that it does not count as nesting. */
static void read_if(jf_parser *parser) {
    const int dead_depth = parser->dead_depth;
    bool has_else = false;
    do {
        const jf_operand condition = read_condition(parser);
        const int is_dead = jf_enter_branch(parser, &condition, true);
        jf_read_statement(parser);
        parser->dead_depth -= is_dead;
        jf_enter_branch(parser, &condition, false);
        has_else = jf_accept(parser, "else");
    } while (has_else && jf_accept(parser, "if"));
    if (has_else)
        jf_read_statement(parser);
    parser->dead_depth = dead_depth;
}

static void read_simple_statement(jf_parser *parser, jf_declaration_place place) {
    if (jf_starts_type(parser, parser->at)) {
        jf_read_declaration(parser, place);
    } else if (!jf_has_ended(parser) && !jf_accept(parser, ";")) {
        const jf_operand unused = jf_read_expression(parser);
        end_statement(parser);
        jf_check_has_effect(parser, &unused);
    }
}

static void read_for(jf_parser *parser) {
    jf_symbol *outside = parser->symbols;
    jf_expect(parser, "(");
    read_simple_statement(parser, JF_AT_START_OF_LOOP);
    if (!jf_word_is(parser->at, ";"))
        read_test(parser);
    jf_expect(parser, ";");
    if (!jf_word_is(parser->at, ")"))
        jf_read_expression(parser);
    jf_expect(parser, ")");
    jf_read_statement(parser);
    parser->symbols = outside;
}

static void read_block(jf_parser *parser) {
    jf_symbol *outside = parser->symbols;
    while (!jf_has_ended(parser) && !jf_word_is(parser->at, "}"))
        jf_read_statement(parser);
    jf_expect(parser, "}");
    parser->symbols = outside;
}

static void read_return(jf_parser *parser) {
    if (!jf_word_is(parser->at, ";")) {
        const jf_operand value = jf_read_expression(parser);
        jf_convert(parser, &value,
                   parser->returned_type != NULL ? parser->returned_type : &jf_unknown_type);
    }
    end_statement(parser);
}

static void read_labels(jf_parser *parser) {
    while (parser->at->token.kind == JF_TOKEN_NAME) {
        if (jf_accept(parser, "case"))
            jf_read_constant(parser);
        else if (jf_word_is(parser->at + 1, ":"))
            jf_next_word(parser);
        else
            return;
        jf_expect(parser, ":");
    }
}

void jf_read_statement(jf_parser *parser) {
    if (!jf_enter_nesting(parser))
        return;
    read_labels(parser);
    if (jf_accept(parser, "{")) {
        read_block(parser);
    } else if (jf_accept(parser, "if")) {
        read_if(parser);
    } else if (jf_accept(parser, "for")) {
        read_for(parser);
    } else if (jf_accept(parser, "while") || jf_accept(parser, "switch")) {
        read_condition(parser);
        jf_read_statement(parser);
    } else if (jf_accept(parser, "do")) {
        jf_read_statement(parser);
        jf_expect(parser, "while");
        read_condition(parser);
        end_statement(parser);
    } else if (jf_accept(parser, "return")) {
        read_return(parser);
    } else if (jf_word_is_one_of(parser->at, " goto break continue ")) {
        if (jf_word_is(jf_next_word(parser), "goto"))
            jf_next_word(parser);
        end_statement(parser);
    } else {
        read_simple_statement(parser, JF_IN_BLOCK);
    }
    parser->depth--;
}
