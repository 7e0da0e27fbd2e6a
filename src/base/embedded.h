/* The files under templates/, compiled into the library by cmake/Embed.cmake. */
#ifndef JF_BASE_EMBEDDED_H
#define JF_BASE_EMBEDDED_H

/* The text of the file at `path`, relative to templates/; NULL if there is none. */
const char *jf_embedded_file(const char *path);

#endif
