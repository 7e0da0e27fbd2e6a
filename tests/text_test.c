/* Numbers as people and programs write them: the clean file's result, or a message. */
#include "support/process.h"

/* Prints each element, so that its type shows too: a real one of value 1 prints as 1.5. */
static ending read_back(const char *path, const char *flag, const char *value) {
    return JITFOLD("reduce", "first", path, "--map", "x + (T)1 / 2", "--every", "1", "--json", flag,
                   value);
}

typedef struct text_case {
    const char *text, *flag, *value, *wanted;
} text_case;

static void check_cases(const text_case *cases, size_t count, int status) {
    for (const text_case *each = cases; each < cases + count; each++) {
        const ending ended = read_back(TEXT_FILE(".txt", each->text), each->flag, each->value);
        char *to = ended.out;
        for (const char *from = ended.out; *from != '\0'; from++)
            if (*from != '\n' && *from != ' ')
                *to++ = *from;
        *to = '\0';
        if (ended.status != status ||
            strstr(status == 0 ? ended.out : ended.err, each->wanted) == NULL ||
            (status == 0 && strcmp(ended.out, each->wanted) != 0))
            fail_msg("\"%s\" should give %s, but gave %s%s", each->text, each->wanted, ended.out,
                     ended.err);
    }
}

#define PLAIN(text, wanted) {text, NULL, NULL, wanted}
#define TABLE "[[1,2],[3,4]]"
#define REALS "[[2.0,3.0],[4.0,-4.0]]"

TEST(one_table_in_many_dresses) {
    static const text_case cases[] = {
        PLAIN("1 2\n3 4\n", TABLE),
        PLAIN("  1 \t 2  \n\n\n3 4", TABLE),
        PLAIN("1\t2\r\n3\t4\r\n", TABLE),
        PLAIN("1;2\r3;4\r", TABLE),
        PLAIN("1, 2\n3, 4\n", TABLE),
        PLAIN("a,b\n1,2\n3,4\n", TABLE),
        PLAIN("\xef\xbb\xbf\"1\",\"2\"\n'3','4'\n", TABLE),
        PLAIN("1,2,\n3,4,\n,,\n", TABLE),
        {";;\n;a;b\n;1;2\n;;\n;3;4\n", "--empty-rows", "skip", TABLE},
        PLAIN("Report;;\nYear;2024;\n\n;a;b\n;1;2\n;3;4\n", TABLE),
        PLAIN("1 2\n#5 6\n# 7 8\n3 4\n", TABLE),
        PLAIN("# a,b\n1,2\n% one\n// two\n3,4 # three\n", TABLE),
        PLAIN("Run 7 of 9\n\nmade 2024-01-02, by hand\nleft,right\n1,2\n3,4\n", TABLE),
        PLAIN("sep=;\n\"a;\n\"\"b\";c\n1;2\n3;4\n", TABLE),
        PLAIN("Results for run 7\n1 2 # x\n3 4\n", TABLE),
        {"1,2\n3,4\n", "--delimiter", ",", TABLE},
        {"1|2\n3|4\n", "--delimiter", "|", TABLE},
        PLAIN("1.5e+00 2.500000000000000000e+00\n+3.5 -.45E1\n", REALS),
        PLAIN("1,5;2,5\n3,5;-4,5\n", REALS),
        PLAIN("1,5\t2,5\n3,5\t-4,5\n", REALS),
        PLAIN("1,5 2,5\n3,5 \xe2\x88\x92"
              "4,5\n",
              REALS),
        PLAIN("\"1,5\",\"2,5\"\n\"3,5\",\"-4,5\"\n", REALS),
        PLAIN("1.5,2.5\n3.5,-4.5\n", REALS)};
    check_cases(cases, COUNT_OF(cases), 0);
}

TEST(lists_types_and_empty_cells) {
    static const text_case cases[] = {PLAIN("7", "[7]"),
                                      PLAIN("Model,T2\nPoints,25\n\n5,6,8\n", "[5,6,8]"),
                                      PLAIN("1,2,3", "[1,2,3]"),
                                      PLAIN("a,b,c\n1,2,3\n", "[[1,2,3]]"),
                                      PLAIN("0,1,2\n3,4,5\n", "[[0,1,2],[3,4,5]]"),
                                      {"0,1,2\n2,1,0\n", "--no-header", NULL, "[[0,1,2],[2,1,0]]"},
                                      PLAIN("# x is in metres\n1\n2\n", "[1,2]"),
                                      PLAIN("Unit price\n1\n2.5\n", "[1.5,3.0]"),
                                      PLAIN("9223372036854775807\n-9223372036854775808\n",
                                            "[9223372036854775807,-9223372036854775808]"),
                                      PLAIN("N/A\nnull\nNA\n2\n", "[\"nan\",\"nan\",\"nan\",2.5]"),
                                      {"-99\n2\n", "--missing", "ND,-99", "[\"nan\",2.5]"},
                                      PLAIN("Report\n\nprice\n1\n", "[1]"),
                                      PLAIN("sep=,\nprice\n1\n", "[1]"),
                                      {"1,000,000\n5\n", "--thousands", ",", "[1000000,5]"},
                                      {"Betrag\n1 234,50\n12\xc2\xa0"
                                       "345,00\n",
                                       "--thousands", "space", "[1235.0,12345.5]"},
                                      {"a\n\"b\nc\n1\n", "--skip-lines", "2", "[1]"},
                                      PLAIN("nan\n-Inf\n", "[\"nan\",\"-inf\"]"),
                                      PLAIN("a,b\n1,\n,2\n", "[[1.5,\"nan\"],[\"nan\",2.5]]"),
                                      PLAIN("v\n\"\"\n1\n", "[\"nan\",1.5]"),
                                      {"1,5\n2\n", "--decimal", ",", "[2.0,2.5]"}};
    check_cases(cases, COUNT_OF(cases), 0);
    assert_prints(run_shell("printf '1 2 3\\n4 5\\n6' | jitfold reduce sum,count -"), "21 6\n");
    assert_prints(run_shell("seq 100000 | tr '\\n' ' ' | jitfold reduce sum -"), "5000050000\n");
}

TEST(columns_by_name_in_any_case_or_by_number) {
    static const char shop[] = "Price\n\nitem,Qty,PRICE,Gr\xc3\xb6\xc3\x9f"
                               "e\n\"nuts, salted\",2,1.5,7\nfigs #1,3,,8\n";
    static const text_case cases[] = {
        {shop, "--column", "qty", "[2,3]"},
        {shop, "--column", "price", "[2.0,\"nan\"]"},
        {shop, "--column", "2", "[2,3]"},
        {shop, "--column",
         "GR\xc3\x96\xc3\x9f"
         "E",
         "[7,8]"},
        {"# t v\n0 5\n1 6\n", "--column", "V", "[5,6]"},
        {"Wert\n1,5\n2,5\n", "--column", "wert", "[2.0,3.0]"},
        {"name,2020,2021\nx,1,2\n", "--column", "2021", "[2]"},
        {"a,1\nc,\n,3\n", "--column", "2", "[1.5,\"nan\",3.5]"},
        {"k;v\nv;1\nw;2\n", "--column", "v", "[1,2]"},
        {"k,error\na,1\n", "--column", "error", "[1]"},
        {"name,v\na,\nb,2\n", "--column", "2", "[\"nan\",2.5]"},
        {",a,b\n0,True,2\n1,False,4\n", "--column", "a", "[1,0]"},
        {"X,Y\n1,10\n2,20\n", NULL, NULL, "[1,2]"},
        {"# x y\n# made today\n1 2\n3 4\n", NULL, NULL, "[1,3]"},
        {"Preis, EUR\n1,5\n2,5\n", "--decimal", ",", "[2.0,3.0]"},
        {"1\n2\n", "--inputs", "f32 x", "[1.5,2.5]"},
        {"name v\na 1,5\nb 2,5\n", "--column", "2", "[2.0,3.0]"},
        {"url,v\n/a,1\n//b/c,40\n", "--column", "v", "[1,40]"},
        {"\"v\"\n\"1\",50\n\"2\",60\n", "--column", "v", "[50,60]"},
        {"  a b\n0 10 20\n1 30 40\n", "--column", "b", "[20,40]"},
        {"ann,N/A\nbob,2\n", "--column", "2", "[\"nan\",2.5]"},
        {"Year,2024\nk,v\n5\" nail,1\n\"a\nb\",2\n", "--column", "v", "[1,2]"},
        {"a;b\n", "--column", "b", "[]"}};
    check_cases(cases, COUNT_OF(cases), 0);
    const char *file = TEXT_FILE(".csv", shop);
    assert_prints(
        JITFOLD("reduce", "sum", file, "--where", "!isnan(PRICE)", "--map", "Qty * PRICE"), "3\n");
    assert_prints(JITFOLD("reduce", "first", file, "--map", "qty * price"), "3\n");
    assert_prints(
        JITFOLD("reduce", "sum", TEXT_FILE(".csv", "x,y,z\n2,10,100\n"), "--map", "y - z"),
        "-90\n");
    assert_prints(JITFOLD("reduce", "first", file, "--column", "price,qty", "--map", "x - y"),
                  "-0.5\n");
    assert_prints(
        JITFOLD("reduce", "sum", file, "--column", "qty", "--keys", TEXT_FILE(".txt", "1\n0\n")),
        "3\n2\n");
}

TEST(a_column_is_never_mistaken_for_an_index_or_a_type) {
    const char *file = TEXT_FILE(".csv", "I,V,T\n10,20,1\n30,40,2\n");
    assert_fails(JITFOLD("reduce", "sum", file, "--map", "i * v"), 1, "write 'I' for the column");
    assert_fails(JITFOLD("reduce", "sum", file, "--column", "i,v", "--map", "i * v"), 1,
                 "write 'I'");
    assert_fails(JITFOLD("reduce", "sum", file, "--map", "T * V"), 1, "call the column 't'");
    assert_prints(JITFOLD("reduce", "sum", file, "--map", "I * v"), "1400\n");
    assert_prints(JITFOLD("reduce", "sum", file, "--map", "I * i + t"), "33\n");
    assert_prints(JITFOLD("reduce", "sum", file, "--column", "v", "--map", "i * v"), "40\n");
}

TEST(utf_16_in_either_byte_order) {
    static const uint16_t text[] = u"\ufeffa\tGr\u00f6\u00dfe\r\n1\t2,5\r\n3\t\u22124\r\n";
    uint16_t swapped[COUNT_OF(text)];
    for (size_t k = 0; k < COUNT_OF(text); k++)
        swapped[k] = (uint16_t)(text[k] << 8 | text[k] >> 8);
    const char *column = "gr\xc3\xb6\xc3\x9f"
                         "e";
    assert_prints(
        JITFOLD("reduce", "sum", file_of(".txt", text, sizeof text - 2), "--column", column),
        "-1.5\n");
    assert_prints(run_shell("cat %s | jitfold reduce sum - --column %s",
                            file_of(".txt", swapped, sizeof text - 2), column),
                  "-1.5\n");
}

TEST(what_could_be_misread_is_refused_with_its_line) {
    static const text_case cases[] = {
        PLAIN("1,2\n3,4\n", ":1: the comma may split two numbers"),
        PLAIN("Results\n1\n1,5\n", ":3: the comma may split"),
        PLAIN("Results, March\nv\n1,5\n", ":2: 'v' is not"),
        PLAIN("1\n2\nthree\n", ":3: 'three' is not a number"),
        PLAIN("1O\n2\n", ":1: '1O' is not a number"),
        PLAIN("1;x;3\n4;5;6\n", ":1: 'x' is not a number"),
        PLAIN("a;b\n1;2\n#DIV/0!;3\n", ":3: '#DIV/0!' is not"),
        PLAIN("a,b\nx,2\n", "give --column, from a, b"),
        PLAIN("a;b\n1;2\n3\n", ":3: this row has 1 cell, but the header has 2"),
        PLAIN("1 2\n3\n", ":2: this row has 1 cell"),
        PLAIN("1.5;2,5\n", "'2,5' has a comma, but '1.5' on line 1"),
        PLAIN("1.234,5;2\n", "'1.234,5' is not a number"),
        PLAIN("\"1,234\",5\n", "'1,234' may be a fraction"),
        PLAIN("1.234;5\n", "'1.234' may be a fraction"),
        PLAIN("1,000,000\n", "give --thousands , or --delimiter ,"),
        PLAIN("1 050\n2 100\n", "give --thousands space"),
        PLAIN("1\n\"2\n3\n", ":2: a quote is never closed"),
        PLAIN("0x10\n", "'0x10' is not"),
        PLAIN("5%\n", "'5%' is not"),
        PLAIN("9223372036854775808\n", "does not fit in i64"),
        PLAIN("1e999\n", ":1: '1e999' is not a value of f64"),
        PLAIN("just words\n", "holds no numbers"),
        {"name,v,note\na,10\nb,20\nc,3,late\n", "--column", "2", ":4: this row has 3 cells"},
        {"name,v\na,10\nb,20\nc,nil\n7,3\n", "--column", "2", ":4: 'nil' is not"},
        {"New York 3\nRome 10\nOslo 20\n", "--column", "2", ":1: 'York' is not"},
        PLAIN(",a,b\n0,10,20\n1,30,40\n", "may be the rows' labels"),
        PLAIN("  a b\n0 10 20\n1 30 40\n", "may be the rows' labels"),
        PLAIN("v\n12\n#SPILL!\n3\n", ":3: '#SPILL!' is not"),
        PLAIN("v\nmissing\n1\n", ":2: 'missing' is not"),
        {"id,v\n#1,10\n3,30\n", "--column", "v", ":2: this may be a comment or a row"},
        PLAIN("\"v\"\n\"1\",50\n\"2\",60\n", "may be the rows' labels"),
        PLAIN("1\n\"2\"5\n", ":2: a cell goes on after its closing quote"),
        PLAIN("0,1,2\n10,20,30\n", ":1: this may be a header or a row"),
        {",0,1\n0,10,20\n", "--column", "2", ":1: this may be a header or a row"},
        {"ann,$5\nbob,2\ncy,3\n", "--column", "2", ":1: '$5' is not"},
        PLAIN("a,b\nND,ND\n1,2\n", ":2: 'ND' is not"),
        {"v;w\n1,23;4\n", "--thousands", ",", "'1,23' is not"},
        PLAIN("Betrag\n1 234,50\n12 345,00\n", ":2: this may be a number with its thousands"),
        {"a\tb\n1 234\t5\n2 345\t6\n", "--column", "1", "'1 234' is not"},
        {"a\tb\n1.234\t1,5\n567\t2,5\n", "--column", "a", "'1.234' may be a fraction"},
        {"k;v\na;1\nGrand total:;1\n", "--column", "v", "the last row"},
        {"1 2\n3 4\n# x y\n5 6\n", "--column", "x", "has no header"},
        {"price,qty\n1,10\n", "--inputs", "prise", "not all of the spec's inputs"},
        {"1\n2.5\n", "--inputs", "i32 x", ":2: '2.5' is not a value of i32"},
        {"k;v\na;1\nTotal;1\n", "--column", "v", ":3: the last row is called 'Total'"},
        {"v;V;v\n1;2;3\n", "--column", "v", "2 columns called 'v'"},
        {"a;b\n1;2\n", "--column", "c", "no column 'c'; it has a, b"},
        {"1;2\n", "--column", "c", "has no header"},
        {"1.5;2\n", "--decimal", ",", "'1.5' is not a number with --decimal ,"}};
    check_cases(cases, COUNT_OF(cases), 1);
}

TEST(a_table_is_no_file_of_keys) {
    const char *table = TEXT_FILE(".csv", "region,qty\nnorth,1\n");
    assert_fails(JITFOLD("reduce", "sum", table, "--column", "qty", "--keys", table), 1,
                 "--column does not apply to it");
}

SUITE(text, CASE(a_table_is_no_file_of_keys), CASE(one_table_in_many_dresses),
      CASE(lists_types_and_empty_cells), CASE(columns_by_name_in_any_case_or_by_number),
      CASE(a_column_is_never_mistaken_for_an_index_or_a_type), CASE(utf_16_in_either_byte_order),
      CASE(what_could_be_misread_is_refused_with_its_line))
