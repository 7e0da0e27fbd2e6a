#include "spec/dialect.h"

#include <string.h>

static const char SHARED_KEYWORDS[] =
    " break case const continue default do else enum extern false for goto if inline return signed "
    "sizeof static struct switch true typedef union void volatile while ";

static const char ONE_SIDED_KEYWORDS[] =
    " alignas alignof and and_eq asm auto bitand bitor catch char16_t char32_t class compl "
    "const_cast constexpr decltype delete dynamic_cast explicit export friend mutable namespace "
    "new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast restrict static_assert static_cast template this thread_local throw try "
    "typeid typename typeof using virtual wchar_t xor xor_eq _Alignas _Alignof _Atomic _Bool "
    "_Complex _Generic _Noreturn _Pragma _Static_assert _Thread_local threadIdx blockIdx blockDim "
    "gridDim ";

static const char DIRECTIVES[] = " define undef if ifdef ifndef elif else endif error ";

static bool is_reserved(const jf_token *token) {
    return token->length >= 3 &&
           (strncmp(token->start, "jf_", 3) == 0 || strncmp(token->start, "JF_", 3) == 0);
}

/* Such as __builtin_clz or __popc. In capitals it is a macro, which `#if` may test. */
static bool is_compilers_own(const jf_token *token) {
    return token->length > 2 && strncmp(token->start, "__", 2) == 0 && token->start[2] >= 'a';
}

static jf_status check_name(const jf_tokens *tokens, const jf_token *token) {
    if (jf_token_is_one_of(token, " and or not "))
        return jf_refuse_token(
            tokens, token,
            "'%.*s' can't be used: C writes 'and', 'or' and 'not' as '&&', '||' and '!'",
            JF_TOKEN_TEXT(token));
    if (jf_token_is_one_of(token, ONE_SIDED_KEYWORDS) || is_compilers_own(token))
        return jf_refuse_token(tokens, token,
                               "'%.*s' can't be used, since it does not mean the same on the CPU "
                               "(C) and on a GPU (CUDA C++)",
                               JF_TOKEN_TEXT(token));
    if (is_reserved(token))
        return jf_refuse_token(tokens, token, "names that start with '%.3s' are jitfold's own",
                               token->start);
    return JF_OK;
}

static bool is_long_double(const jf_token *token) {
    if (token->kind != JF_TOKEN_NUMBER)
        return jf_token_is(token, "long") &&
               (jf_token_is(token + 1, "double") || jf_token_is(token - 1, "double"));
    const bool is_hex = token->length > 1 && (token->start[1] | ' ') == 'x';
    bool is_floating = false;
    for (size_t at = 0; at < token->length; at++)
        is_floating |= strchr(is_hex ? "pP" : ".eE", token->start[at]) != NULL;
    return is_floating && (token->start[token->length - 1] | ' ') == 'l';
}

/* `(type){...}`, as opposed to `if (...) {`, a function's `name(...) {`, or a macro's body. */
static bool starts_compound_literal(const jf_token *token) {
    if (!jf_token_is(token, "(") || !jf_token_is(token->partner + 1, "{"))
        return false;
    return token[-1].kind != JF_TOKEN_NAME || jf_token_is(token - 1, "return");
}

static bool is_several_characters(const jf_token *token) {
    return token->kind == JF_TOKEN_QUOTED && token->start[0] == '\'' && token->start[1] != '\\' &&
           token->length > strlen("'x'");
}

static jf_status check_token(const jf_tokens *tokens, const jf_token *token) {
    if (is_several_characters(token))
        return jf_refuse_token(tokens, token, "single quotes hold one character, such as 'a'");
    if (is_long_double(token))
        return jf_refuse_token(tokens, token, "'long double' can't be used: a GPU has none");
    if (starts_compound_literal(token))
        return jf_refuse_token(tokens, token,
                               "a compound literal can't be used, since CUDA C++ has none: write "
                               "a brace list, or set the fields one by one");
    if (jf_token_is(token, "(") && jf_token_is(token + 1, "{"))
        return jf_refuse_token(tokens, token, "a statement expression can't be used");
    if (jf_token_is(token, "?") && jf_token_is(token + 1, ":"))
        return jf_refuse_token(tokens, token + 1, "a value is missing here");
    if (jf_token_is_one_of(token, " { , ") && jf_token_is(token + 1, "."))
        return jf_refuse_token(tokens, token + 1,
                               "a designated initialiser can't be used: give the values in order");
    return token->kind == JF_TOKEN_NAME ? check_name(tokens, token) : JF_OK;
}

bool jf_starts_directive(const jf_token *token) {
    if (!jf_token_is(token, "#") || !token->in_directive)
        return false;
    const jf_token *before = token - 1;
    for (const char *at = before->start + before->length; at < token->start; at++)
        if (*at == '\n' && (at == before->start || (at[-1] != '\\' && at[-1] != '\r')))
            return true;
    return !before->in_directive || jf_token_is(token + 1, "include") ||
           jf_token_is_one_of(token + 1, DIRECTIVES);
}

static jf_status check_directive(const jf_tokens *tokens, const jf_token *hash, int *open_ifs) {
    const jf_token *name = hash + 1;
    if (jf_token_is(name, "include"))
        return jf_refuse_token(tokens, hash,
                               "'#include' can't be used, since kernels are compiled with no "
                               "headers; fixed-width types and math functions are built in");
    if (!jf_token_is_one_of(name, DIRECTIVES))
        return jf_refuse_token(tokens, hash, "'#%.*s' can't be used", JF_TOKEN_TEXT(name));
    *open_ifs += jf_token_is_one_of(name, " if ifdef ifndef ") - jf_token_is(name, "endif");
    return JF_OK;
}

jf_status jf_check_preamble_dialect(const jf_tokens *tokens) {
    int open_ifs = 0;
    for (const jf_token *token = tokens->first; token < tokens->end; token++) {
        JF_TRY(check_token(tokens, token));
        if (jf_starts_directive(token))
            JF_TRY(check_directive(tokens, token, &open_ifs));
    }
    if (open_ifs > 0)
        return jf_refuse_token(tokens, tokens->end, "an '#endif' is missing");
    return JF_OK;
}

/* Quotes that a shell would have taken off make a constant of the code, and it still compiles. */
static jf_status check_quoted(const jf_tokens *tokens, const jf_token *token) {
    if (token == tokens->first && token + 1 == tokens->end)
        return jf_refuse_token(tokens, token,
                               "write the code with no quotes around it; if one character is "
                               "meant, put it in brackets, as in ('a')");
    if (token->start[0] == '"' && !jf_token_is(token + 1, "["))
        return jf_refuse_token(tokens, token,
                               "a string is not a number, and a snippet can only index one");
    return JF_OK;
}

jf_status jf_check_snippet_dialect(const jf_tokens *tokens) {
    for (const jf_token *token = tokens->first; token < tokens->end; token++) {
        if (token->kind == JF_TOKEN_QUOTED)
            JF_TRY(check_quoted(tokens, token));
        if (jf_token_is(token, "#")) {
            int open_ifs = 0;
            JF_TRY(check_directive(tokens, token, &open_ifs));
            return jf_refuse_token(tokens, token, "a directive belongs in the preamble");
        }
        if (jf_token_is(token, "return"))
            return jf_refuse_token(tokens, token,
                                   "a snippet does not 'return': write just the expression, or "
                                   "statements that set 'r'");
        JF_TRY(check_token(tokens, token));
    }
    return JF_OK;
}

jf_status jf_check_new_name(const jf_tokens *tokens, const jf_token *name) {
    if (jf_token_is_one_of(name, SHARED_KEYWORDS))
        return jf_refuse_token(tokens, name, "'%.*s' is a keyword of C", JF_TOKEN_TEXT(name));
    return check_name(tokens, name);
}

/* At file scope: `type name(`, `type name =`, `type *name;`, `} name;` and the like. */
static bool is_declarator(const jf_token *token) {
    const jf_token *before = token - 1;
    return token->kind == JF_TOKEN_NAME && jf_token_is_one_of(token + 1, " ( [ = , ; ") &&
           (before->kind == JF_TOKEN_NAME || jf_token_is_one_of(before, " * , } "));
}

const jf_token *jf_next_declared(const jf_tokens *preamble, const jf_token *previous) {
    bool in_initialiser = false;
    for (const jf_token *token = previous != NULL ? previous + 1 : preamble->first;
         token < preamble->end; token = jf_token_after(token)) {
        if (token->in_directive) {
            if (token->kind == JF_TOKEN_NAME && jf_token_is(token - 1, "define"))
                return token;
        } else if (jf_token_is_one_of(token, " = , ; ")) {
            in_initialiser = jf_token_is(token, "=");
        } else if (!in_initialiser && is_declarator(token)) {
            return token;
        }
    }
    return NULL;
}
