/* A forked child has only the thread that forked, so a lock that another thread held stays held for
 * good. Between these two calls a fork on any other thread waits. They are for our own short locks,
 * and for the loader and NVRTC, whose state we can't mend in the child. They may nest. */
#ifndef JF_BASE_FORKS_H
#define JF_BASE_FORKS_H

void jf_hold_off_forks(void);
void jf_allow_forks(void);

#endif
