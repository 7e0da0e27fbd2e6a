/* A program that embeds jitfold, for tests that need a process of their own. Each letter of its
 * argument is a step:
 *
 *   r  reduces, and prints the sum or the error      d  destroys the reducer and the context
 *   f  forks; the child goes on                      a  has that done at exit
 *   s  sets a locale and a signal handler            h  prints what has become of them */
#include <jitfold.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static jf_context *context;
static jf_reducer *sum;

static void reduce(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "i32 x";
    spec.op = "sum";
    long long got = 0;
    if ((context == NULL && (jf_context_create(NULL, &context) != JF_OK ||
                             jf_reducer_create(context, &spec, &sum) != JF_OK)) ||
        jf_reduce(sum, (const void *[]){(int32_t[]){1, 2, 3}}, 3, &got, sizeof got) != JF_OK)
        puts(jf_last_error());
    else
        printf("%lld\n", got);
    fflush(stdout);
}

static void destroy(void) {
    jf_reducer_destroy(sum);
    jf_context_destroy(context);
}

static void go_on_in_child(void) {
    int status = 0;
    const pid_t child = fork();
    if (child != 0)
        _exit(child > 0 && waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
}

static void on_interrupt(int number, siginfo_t *details, void *machine) {
    (void)number, (void)details, (void)machine;
}

static void show_host_state(void) {
    struct sigaction now;
    sigaction(SIGINT, NULL, &now);
    const int is_intact = now.sa_sigaction == on_interrupt &&
                          (now.sa_flags & (SA_SIGINFO | SA_RESTART)) == SA_SIGINFO;
    printf("%s, %s\n", setlocale(LC_ALL, NULL), is_intact ? "with siginfo" : "disturbed");
}

int main(int argc, char **argv) {
    for (const char *step = argc > 1 ? argv[1] : ""; *step != '\0'; step++) {
        if (*step == 'r')
            reduce();
        else if (*step == 'd')
            destroy();
        else if (*step == 'a')
            atexit(destroy);
        else if (*step == 'f')
            go_on_in_child();
        else if (*step == 'h')
            show_host_state();
        else if (setlocale(LC_ALL, "C.UTF-8") != NULL)
            sigaction(SIGINT,
                      &(struct sigaction){.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO},
                      NULL);
    }
    return 0;
}
