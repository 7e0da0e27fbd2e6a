/* Tables in the command: no row is lost, advice leads to the right number, and labels stay text. */
#include "support/process.h"

/* `line` is of the shell, and has the table as $t. */
static ending run_on(const char *text, const char *line) {
    return run_shell("t=%s; jitfold %s", TEXT_FILE(".csv", text), line);
}

static const char FRUIT[] = "fruit,kg,Unit price,day\n"
                            "pear,2,1.5,2024-01-30\n"
                            "\"plum, red\",3,4,2024-02-01\n"
                            "pear,5,2.5,2024-02-07\n";

static void skip_unless_on_cpu(void) {
    if (device_under_test != ON_CPU)
        SKIP_BECAUSE("the reading of a text is the same for every device");
}

TEST(rows_that_look_like_something_else_are_read) {
    skip_unless_on_cpu();
    static const char *const cases[][3] = {
        {"tip,size\n1,2\n4,3\n", "sum --column tip --where 'size > 2'", "4\n"},
        {"site,rain\na,1.5\nb,NA\nc,2.5\n", "nanmean --column rain", "2\n"},
        {"song,artist,plays\n#9 Tune,\"Doe, J\",5\nAir,Roe,7\n", "sum --column plays", "12\n"},
        {"a,b,\n1,2,\n3,4,\n", "sum --column 2", "6\n"},
        {"1.5D+02\n2.5D+01\n", "sum", "175\n"},
        {"item;cost\na;1.250,50\nb;20,25\n", "sum --column cost --decimal , --thousands .",
         "1270.75\n"},
        {"\"Sepal.Length\" \"long\"\n\"1\" 5 2\n\"2\" 4 3\n", "sum --map 'Sepal.Length * `long`'",
         "22\n"},
        {"x\n1\n\n3\n", "mean", "2\n"},
        {"\"price\"\n6,25\n1,50\n", "sum --column price", "7.75\n"},
        {"k,v\nx,1\n#ff0000,2\n", "sum --by k", "#ff0000 2\nx 1\n"},
        {"Run of 2024\n# a b c\n5 6 4\n1 2 3\n", "sum --column c", "7\n"},
        {"Date: today\nOperator: Ann Lee\n\n748 17\n4467 85\n", "sum", "5317\n"},
        {"1,2\n3,4\n", "sum --column 2", "6\n"},
        {"v,top,w\n1,0,1\n7,0,2\n",
         "sum --column v --preamble 'enum { top = 5 }; i64 f(i64 w) { return w; }' --where 'x > "
         "top && f(w) > 0'",
         "7\n"},
        {"New York,3814\nLot 7,17\n", "sum --column 2", "3831\n"},
        {"Results, March\n669;54,5\n10;75,25\n", "sum --column 2", "129.75\n"},
        {"k,v\na,1\n,\nb,3\n", "mean --column v", "2\n"},
        {"k,v\na,1\nTotal,1\n", "sum --column v --where 'k != \"Total\"'", "1\n"},
        {"v,t,rate\n2,a,b\n",
         "sum --column v --params 'i64 rate' --param rate=3 --map 'i64 t = x; r = t * rate;'",
         "6\n"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_prints(run_on(cases[k][0], format_text("reduce %s $t", cases[k][1])), cases[k][2]);
}

/* Each has a text, a job, the place that its message names, that message's advice, and the result
 * with it. */
TEST(advice_leads_to_the_right_number) {
    skip_unless_on_cpu();
    static const char boxes[] = "item,qty\n# of boxes,5\nnails,7\n% done,9\n";
    static const char quotes[] = "title\tv\n\"open\t3\nplain\t4\nshut\"\t5\nlast\t6\n";
    static const char *const cases[][5] = {
        {boxes, "sum --column qty", ":2:", "--comment none", "21\n"},
        {boxes, "sum --column qty", ":2:", "--comment '#'", "16\n"},
        {"conc\nND\nND\n5\n7\n", "count", ":2:", "--missing", "4\n"},
        {"0\n5.5\n7.5\n", "mean", ":1:", "--header", "6.5\n"},
        {"0\n5.5\n6.5\n", "mean", ":1:", "--no-header", "4\n"},
        {"name,2020,2021\na,1,2\nb,3,4\n", "sum --column 2", ":1:", "--header", "4\n"},
        {"a,b\n3,1\n,\n9,2\n", "nanargmax --column a", ":3:", "--empty-rows keep", "2\n"},
        {"a,b\n3,1\n,\n9,2\n", "nanargmax --column a", ":3:", "--empty-rows skip", "1\n"},
        {"v\n1\n\n10\n100\n", "nansum --key i%2 --groups 2", ":3:", "--empty-rows keep",
         "11\n100\n"},
        {"v\n1\n\n10\n100\n", "nansum --key 0 --where i%2==0 --groups 1",
         ":3:", "--empty-rows keep", "11\n"},
        {"v\n1\n\n1\n", "nansum --map 'x * j'", ":3:", "--empty-rows keep", "2\n"},
        {quotes, "sum --column v", ":2:", "--quote none", "18\n"},
        {quotes, "sum --column v", ":2:", "--quote '\"'", "11\n"},
        {"k,v\nTotal Wine,1\nTotal,1\n", "sum --column v", ":3:", "--comment '#,Total'", "1\n"},
        {"a,b\n0,10,\n1,30,1.0\n", "sum --column a", "no header", "--header", "40\n"},
        {"Run of 2024\n5 6 4\n1 2 3\n", "sum --column 3", ":1:", "--header", "7\n"},
        {"day,v\n2024-01-01,1\n#2024-01-02,100\n", "sum --column v", ":3:", "--comment '#'", "1\n"},
        {"n,k\n1,\"Big\" one\n2,\"c\"\n", "sum --column n", ":2:", "--quote none", "3\n"},
        {"k,v\na,1\nTotal,1\n", "sum --column v --where 'k != \"b\"'", ":3:", "--comment '#'",
         "2\n"},
        {"k,v\na,\"1,234\"\n", "sum --column v", ":2:", "--thousands ,", "1234\n"},
        {"k,v\na,\"1,234\"\n", "sum --column v", ":2:", "--decimal ,", "1.234\n"},
        {"1,5\n2,5\n", "sum", ":1:", "--decimal ,", "4\n"},
        {"1,5\n2,5\n", "sum", ":1:", "--delimiter ,", "13\n"},
        {"a,b\na,c\n", "count --by 1", ":1:", "--no-header", "a 2\n"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *const *own = cases[k];
        const ending refused = run_on(own[0], format_text("reduce %s $t", own[1]));
        assert_fails(refused, 1, own[2]);
        assert_contains(refused.err, own[3]);
        const char *value = strcmp(own[3], "--missing") == 0 ? "ND" : "";
        assert_prints(run_on(own[0], format_text("reduce %s $t %s %s", own[1], own[3], value)),
                      own[4]);
    }
    const char *product =
        format_text("reduce nansum $t %s --map 'x * y'", TEXT_FILE(".csv", "y\n10\n20\n\n40\n"));
    assert_fails(run_on("x\n1\n\n3\n4\n", product), 1, "--empty-rows keep");
    assert_prints(run_on("x\n1\n\n3\n4\n", format_text("%s --empty-rows keep", product)), "170\n");
}

TEST(nothing_is_rounded_or_hidden) {
    skip_unless_on_cpu();
    static const char stamps[] = "row,stamp\n1,1700000000000000001\n2,\n3,1700000000000000003\n";
    static const char points[] = "x,y,price,i\n1,5,100,7\n9,2,300,7\n";
    assert_fails(run_on(stamps, "reduce nanargmax $t --column stamp"), 1,
                 ":2: 1700000000000000001 does not fit in f64");
    assert_fails(run_on(points, "reduce mean $t --column price --where 'x > 5'"), 1, "write `x`");
    assert_prints(run_on(points, "reduce mean $t --column price --where '`x` > 5'"), "300\n");
    assert_prints(run_on(points, "reduce mean $t --column x --where 'x > 5'"), "9\n");
    assert_prints(run_on(points, "reduce sum $t --map 'x * i'"), "70\n");
    assert_fails(run_on(points, "reduce sum $t --column price --where 'i > 0'"), 1, "an index");
    assert_fails(run_on("long\n1\n", "reduce sum $t --map long"), 1, "between backticks");
}

/* The first reading sees only integers, and nothing in the last column. */
TEST(what_comes_late_counts) {
    skip_unless_on_cpu();
    assert_prints(run_shell("(seq 5000; echo 0.5) | jitfold reduce sum -"), "12502500.5\n");
    assert_prints(run_shell("(yes '1;' | head -5000; echo '1;7') | jitfold reduce nansum -"),
                  "5008\n");
    assert_prints(run_shell("(yes '1 1' | head -5000; echo 7) | jitfold reduce sum,count -"),
                  "10007 10001\n");
    assert_prints(
        run_shell("yes 1 | head -300000 | sed 's/$/\\r/' | jitfold reduce argmax,count -"),
        "0 300000\n");
}

TEST(groups_by_labels) {
    assert_prints(run_on(FRUIT, "reduce sum $t --column kg --by fruit"),
                  "pear 7\n\"plum, red\" 3\n");
    assert_prints(run_on(FRUIT, "reduce count $t --by FRUIT"), "pear 2\n\"plum, red\" 1\n");
    assert_prints(run_on(FRUIT, "reduce min,max $t --column 2,3 --by 1"),
                  "pear 2 5 1.5 2.5\n\"plum, red\" 3 3 4 4\n");
    assert_prints(run_on(FRUIT, "scan sum $t --column kg --by fruit"), "2\n3\n7\n");
    assert_prints(run_on(FRUIT, "reduce sum $t --map 'kg * `unit price`' --by fruit --json"),
                  "[{\"label\": {\"fruit\": \"pear\"}, \"result\": 15.5},\n"
                  " {\"label\": {\"fruit\": \"plum, red\"}, \"result\": 12.0}]\n");
    assert_prints(
        run_on("n,s,v,w\n10,b,1,2\n9,b,2,3\n,a,3,4\n9,a,4,5\n09,a,5,6\n", "reduce sum $t --by n,s"),
        "09 a 5 6\n9 a 4 5\n9 b 2 3\n10 b 1 2\n\"\" a 3 4\n");
    assert_prints(run_on("k,v\n", "reduce sum $t --column v --by k --json"), "[]\n");
    assert_fails(run_on(FRUIT, "reduce sum $t --column kg --by fruit -o $t.npy"), 2,
                 "no place for the labels");
    assert_fails(run_on(FRUIT, "reduce sum $t --column kg --by fruit --every 2"), 2,
                 "--by chooses");
    assert_fails(run_on(FRUIT, "reduce sum $t --column kg --by tree"), 1, "no column 'tree'");
}

TEST(labels_stay_text) {
    static const char odd[] =
        "\"k\"\"\",v,w\n\"a\nb\",1,2\n\"\"\"\\\t\",3,4\nM\xfcnchen \xc3\xa9,5,6\n";
    assert_prints(run_on(odd, "reduce sum $t --column v --by 1"),
                  "\"\"\"\\\t\" 3\n\"M\xfcnchen \xc3\xa9\" 5\n\"a\nb\" 1\n");
    assert_prints(run_on(odd, "reduce sum $t --column v,w --by 1 --json"),
                  "[{\"label\": {\"k\\\"\": \"\\\"\\\\\\u0009\"}, \"result\": [3, 4]},\n"
                  " {\"label\": {\"k\\\"\": \"M\\u00fcnchen \xc3\xa9\"}, \"result\": [5, 6]},\n"
                  " {\"label\": {\"k\\\"\": \"a\\u000ab\"}, \"result\": [1, 2]}]\n");
}

/* Past 2^21 rows the keys are sorted in blocks. This operator shows any other order. */
TEST(a_long_table_by_labels_has_the_bits_of_its_keys) {
    if (stand_in != NULL)
        SKIP_BECAUSE("the stand-in would take minutes");
    const char *table = fresh_path(".csv");
    const char *job = "--column v --acc u32 --map '(u32)(x + i)' --combine 'a * 31u + b' --empty 0";
    const ending wanted = run_shell(
        "seq 2200000 | awk 'BEGIN { print \"k,v\" } { print $1 * $1 %% 1009 \",\" $1 }' >%s; "
        "cut -d, -f1 %s | jitfold reduce %s %s --keys - | awk '$1 != 0 { print NR - 1, $1 }'",
        table, table, table, job);
    assert_contains(wanted.out, "\n1008 ");
    assert_prints(run_shell("jitfold reduce %s %s --by k", table, job), wanted.out);
}

TEST(several_columns_and_filters_on_text) {
    assert_prints(run_on(FRUIT, "reduce sum $t --column 'kg,unit price'"), "10\n8\n");
    assert_prints(run_on(FRUIT, "reduce sum $t --column 2,3 --where 'x > 2 && fruit == \"pear\"'"),
                  "5\n2.5\n");
    assert_prints(run_on(FRUIT, "reduce sum $t --column 2,3 --where 'y > 2'"), "8\n");
    assert_prints(run_on(FRUIT, "reduce sum $t --column 2,3 --every 2"), "5\n5.5\n5\n2.5\n");
    assert_prints(run_on(FRUIT, "scan sum $t --column 2,3 --json"),
                  "[[2.0, 1.5],\n [5.0, 5.5],\n [10.0, 8.0]]\n");
    assert_prints(run_on(FRUIT, "reduce count $t --where \"'plum, red' != fruit\""), "2\n");
    assert_prints(
        run_on(FRUIT,
               "reduce sum $t --where 'day >= \"2024-02\" && day < \"2024-02-07\" && kg > 0'"),
        "3\n");
    assert_fails(run_on(FRUIT, "reduce sum $t --where 'fruit == \"pear\"'"), 1,
                 "text can only be counted");
    assert_fails(run_on(FRUIT, "reduce sum $t --map kg --where 'kg == \"2\"'"), 1,
                 "can't also be a number");
    assert_fails(run_on(FRUIT, "reduce count $t --where 'fruit == \"\\x41\"'"), 1, "an escape");
    assert_prints(
        run_shell("printf 'a\\nb\\n' | jitfold reduce count - --dtype u8 --where \"x == '\\n'\""),
        "2\n");
}

TEST(wide_tables_long_names_and_limits) {
    skip_unless_on_cpu();
    assert_prints(
        run_shell(
            "(seq -s, -f c%%g 4999 | sed 's/$/,x/'; seq -s, 5000) | jitfold reduce sum - --map x"),
        "5000\n");
    assert_prints(run_shell("n=$(printf n%%0200d 1); printf \"a,$n\\n1,2\\n\" | jitfold reduce sum "
                            "- --column $n --where \"$n > 1\""),
                  "2\n");
    assert_prints(run_shell("(seq -f 'note %%g, of many, here' 250; printf 'k,v\\na,1\\nb,2\\n') | "
                            "jitfold reduce sum - --column v"),
                  "3\n");
    assert_fails(
        run_shell(
            "(yes note | head -1500; printf 'k,v\\na,1\\n') | jitfold reduce sum - --column v"),
        1, "--skip-lines");
    assert_fails(
        run_shell("head -c 70000000 /dev/zero | tr '\\0' 1 | jitfold reduce sum - --delimiter ,"),
        1, ":1: a row is past the limit of 64 MiB");
    assert_fails(run_shell("head -c 5000000 /dev/zero | tr '\\0' , | jitfold reduce sum -"), 1,
                 "limit of 4194304 cells");
    assert_prints(run_shell("(yes '# note' | head -3000; printf '# a b\\n1 2\\n') | jitfold reduce "
                            "sum - --column b"),
                  "2\n");
    assert_fails(run_shell("seq 4200000 | jitfold reduce count - --by 1"), 1,
                 "more than 4194304 labels");
}

TEST(params_and_records_of_other_programs) {
    skip_unless_on_cpu();
    assert_prints(
        run_on("10 20 30\n",
               "reduce sum --count 3 --params 'const f64 *p' --param p=$t --map 'p[i] / 8'"),
        "7.5\n");
    uint32_t record[] = {12, 1, 2, 3, 12};
    assert_prints(JITFOLD("reduce", "sum", file_of("", record, sizeof record), "--dtype", "u32",
                          "--skip", "4", "--shape", "3"),
                  "6\n");
    record[0] = 16;
    assert_fails(JITFOLD("reduce", "sum", file_of("", record, sizeof record), "--dtype", "u32",
                         "--skip", "4", "--shape", "3"),
                 1, "4 bytes after");
    assert_prints(JITFOLD("reduce", "sum", npy_file("|V2", "2,", (uint16_t[]){0x3f80, 0x4000}, 4),
                          "--dtype", "bf16"),
                  "3\n");
}

SUITE(tables, CASE(rows_that_look_like_something_else_are_read),
      CASE(advice_leads_to_the_right_number), CASE(nothing_is_rounded_or_hidden),
      CASE(what_comes_late_counts), CASE(groups_by_labels), CASE(labels_stay_text),
      CASE(a_long_table_by_labels_has_the_bits_of_its_keys),
      CASE(several_columns_and_filters_on_text), CASE(wide_tables_long_names_and_limits),
      CASE(params_and_records_of_other_programs))
