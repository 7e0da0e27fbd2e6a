/* Runs the examples of the README and the manual. The words after a block's fence say how:
 *
 *     sh         must succeed, in a folder with the files that the examples name
 *     console    lines after "$ " are run there, and the others are all that they print
 *     ini        is a .jf file whose specs pass `jitfold check`
 *     cuda       is quoted from the benchmark's kernels
 *     c          is built and run by tests/docs
 *     python     is run by tests/python/test_docs.py; a second word is a package that it needs
 *     text       is a formula or a synopsis
 *
 * A second word is what a block needs: `nvrtc`, `sm_90` (the stand-in), `gpu` (a real one) or
 * `setup` (it builds jitfold, and so is run by .ci/run). */
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/definition.h"
#include "support/process.h"

typedef struct block {
    const char *page, *kind, *text;
} block;

static void place(const char *folder, const char *name, const char *made) {
    assert_int_equal(rename(made, format_text("%s/%s", folder, name)), 0);
}

static char *make_folder(void) {
    static const char *const vectors[] = {"x.npy", "y.npy", "scores.npy"};
    const float *values = random_floats(1, 24);
    const int64_t keys[] = {2, 0, 2, 1, 0, 2}, offsets[] = {0, 2, 2, 6};
    char *folder = fresh_path("");
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_int_equal(symlink(built_file(""), format_text("%s/build", folder)), 0);
    for (size_t k = 0; k < COUNT_OF(vectors); k++)
        place(folder, vectors[k], npy_file("<f4", "6,", values + k, 6 * sizeof *values));
    place(folder, "images.npy", npy_file("<f4", "2, 3, 2, 2", values, 24 * sizeof *values));
    place(folder, "messages.npy", npy_file("<f4", "6, 4", values, 24 * sizeof *values));
    place(folder, "k.npy", npy_file("<i8", "6,", keys, sizeof keys));
    place(folder, "targets.npy", npy_file("<i8", "6,", keys, sizeof keys));
    place(folder, "offsets.npy", npy_file("<i8", "4,", offsets, sizeof offsets));
    place(folder, "orders.csv", TEXT_FILE("", "item,price,qty\ntea,2.5,4\njam,3,1\n"));
    place(folder, "stats.jf", TEXT_FILE("", "[spread]\nop = min, max\n"));
    return folder;
}

/* The manual calls the folder /opt/app. */
static ending run_lines(const block *example, const char *lines) {
    const char *folder = make_folder();
    const char *device = strstr(example->kind, "sm_90") == NULL
                             ? ""
                             : format_text("export JITFOLD_DEVICE=cuda JITFOLD_NVRTC= "
                                           "LD_LIBRARY_PATH='%s'",
                                           built_file("tests/sim"));
    return run_shell("cd '%s'; %s\n(%s) >printed 2>&1; status=$?\n"
                     "sed \"s|$PWD|/opt/app|g\" printed; exit $status",
                     folder, device, lines);
}

static void run_script(const block *example, const char *lines) {
    const ending ended = run_lines(example, format_text("set -e\n%s", lines));
    if (ended.status != 0)
        fail_msg("%s:\n%s\n%s", example->page, example->text, ended.out);
}

static void run_session(const block *example) {
    const char *commands = "", *shown = "";
    for (const char *line = example->text; *line != '\0'; line += strcspn(line, "\n") + 1) {
        const int length = (int)strcspn(line, "\n") + 1;
        if (strncmp(line, "$ ", 2) == 0)
            commands = format_text("%s%.*s", commands, length - 2, line + 2);
        else
            shown = format_text("%s%.*s", shown, length, line);
    }
    assert_string_equal(run_lines(example, commands).out, shown);
}

static char *without_spaces(const char *text) {
    char *kept = host_memory(strlen(text) + 1);
    for (char *to = kept; *text != '\0'; text++)
        if (*text != ' ' && *text != '\n')
            *to++ = *text;
    return kept;
}

static bool has_nvrtc(void) {
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
    return getenv("JITFOLD_TEST_NEEDS_NVRTC") != NULL ||
           jf_reducer_compile(sum, BUILD(.target = "sm_90", .kernel = "seams")) !=
               JF_ERROR_NO_COMPILER;
}

static void check_block(const block *example) {
    const char *kind = example->kind;
    if (strcmp(kind, "sh gpu") == 0)
        print_message("skipped: a block of %s needs a real GPU and its tools\n", example->page);
    else if (strcmp(kind, "sh setup") == 0)
        print_message("skipped: a block of %s builds jitfold; .ci/run runs it\n", example->page);
    else if (strcmp(kind, "sh nvrtc") == 0 && !has_nvrtc())
        print_message("skipped: a block of %s needs NVRTC\n", example->page);
    else if (strcmp(kind, "sh") == 0 || strcmp(kind, "sh nvrtc") == 0)
        run_script(example, example->text);
    else if (strncmp(kind, "console", strlen("console")) == 0)
        run_session(example);
    else if (strcmp(kind, "ini") == 0)
        run_script(example, format_text("jitfold check '%s'", TEXT_FILE(".jf", example->text)));
    else if (strcmp(kind, "cuda") == 0)
        assert_contains(without_spaces(read_file("tools/bench/steps.cu", NULL)),
                        without_spaces(example->text));
    else if (strcmp(kind, "c") == 0)
        assert_string_equal(
            read_file(built_file(format_text("tests/docs/%s.h", basename(example->page))), NULL),
            example->text);
    else if (strcmp(kind, "text") != 0 && strncmp(kind, "python", strlen("python")) != 0)
        fail_msg("%s has a block of the unknown kind '%s'", example->page, kind);
}

/* Returns how many blocks it has. */
static size_t check_page(const char *page) {
    size_t count = 0;
    for (char *at = read_file(page, NULL); (at = strstr(at, "\n```")) != NULL; count++) {
        char *text = at + 1 + strcspn(at + 1, "\n");
        char *end = strstr(text, "\n```\n");
        assert_non_null(end);
        *text = end[1] = '\0';
        check_block(&(block){page, at + strlen("\n```"), text + 1});
        at = end + strlen("\n```");
    }
    return count;
}

/* A link's file must exist and, if it names a heading, have it. */
static void check_links(const char *page) {
    for (char *at = read_file(page, NULL); (at = strstr(at, "](")) != NULL; at += 2) {
        const char *link = format_text("%.*s", (int)strcspn(at + 2, ")"), at + 2);
        const int length = (int)strcspn(link, "#");
        const char *path =
            length == 0 ? page
                        : format_text("%.*s%.*s", (int)(basename(page) - page), page, length, link);
        char *heading = format_text("# %s\n", link + length + (link[length] != '\0'));
        for (char *dash = heading; (dash = strchr(dash, '-')) != NULL;)
            *dash = ' ';
        if (access(path, R_OK) != 0 ||
            (link[length] != '\0' && strcasestr(read_file(path, NULL), heading) == NULL))
            fail_msg("%s links to %s, which is not there", page, link);
    }
}

TEST(every_example_runs_and_every_link_leads_somewhere) {
    glob_t found;
    assert_int_equal(glob("{README,CHANGELOG,docs/*}.md", GLOB_BRACE, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    const char **pages = host_memory(count * sizeof *pages);
    for (size_t k = 0; k < count; k++)
        pages[k] = format_text("%s", found.gl_pathv[k]);
    globfree(&found);
    size_t blocks = 0;
    for (size_t k = 0; k < count; k++) {
        blocks += check_page(pages[k]);
        check_links(pages[k]);
    }
    assert_true(blocks > count);
}

SUITE(docs, CASE(every_example_runs_and_every_link_leads_somewhere))
