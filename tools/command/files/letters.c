#include "files/letters.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wctype.h>

static locale_t unicode;

static void open_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the locale to go back to. */
static locale_t use_unicode(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_unicode);
    return uselocale(unicode);
}

wint_t take_letter(const char **text) {
    wchar_t letter = 0;
    const locale_t before = use_unicode();
    const size_t length = mbrtowc(&letter, *text, strnlen(*text, 4), &(mbstate_t){0});
    uselocale(before);
    if (length == 0 || length > 4 || letter > 0x10ffff)
        return (unsigned char)*(*text)++;
    *text += length;
    return (wint_t)letter;
}

wint_t in_lower_case(wint_t letter) {
    const locale_t before = use_unicode();
    letter = towlower(letter);
    uselocale(before);
    return letter;
}
