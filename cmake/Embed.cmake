# Writes the C source of jf_embedded_file (src/base/embedded.h), as a script:
#   cmake -DROOT=folder -DFILES=a,b/c -DOUTPUT=embedded.c -P Embed.cmake
# Bytes are spelled as numbers, since ISO C limits the length of a string literal.
string(REPLACE "," ";" files "${FILES}")
set(arrays "")
set(rows "")
foreach(file IN LISTS files)
    string(MAKE_C_IDENTIFIER "${file}" name)
    file(READ "${ROOT}/${file}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${name}[] = {\n${bytes}0};\n\n")
    string(APPEND rows "    {\"${file}\", ${name}},\n")
endforeach()

file(WRITE "${OUTPUT}" "/* Generated from templates/ by cmake/Embed.cmake. */
#include \"base/embedded.h\"

#include <string.h>

${arrays}static const struct {
    const char *path;
    const unsigned char *text;
} files[] = {
${rows}};

const char *jf_embedded_file(const char *path) {
    for (size_t k = 0; k < sizeof files / sizeof files[0]; k++)
        if (strcmp(path, files[k].path) == 0)
            return (const char *)files[k].text;
    return NULL;
}
")
