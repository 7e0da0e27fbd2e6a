# shellcheck shell=sh
# sh -c THIS NAME FOLDER SECONDS KIB PROGRAM ARGUMENT...; see src/compile/guard.h.
# Standard input is the host's lifeline: a first line starts the program, and a second says that the
# host has done with the folder. If the input ends before that, the host has gone.
# Standard output takes the program's exit status, and standard error all that the program prints.

remove() {
    # A process that is dying may still add a file.
    command -p rm -rf -- "$1" || command -p rm -rf -- "$1" || command -p rm -rf -- "$1"
}

watch() {
    read -r _ && remove "$1" && return
    kill -s TERM 0
    remove "$1"
    kill -s KILL 0 # this comes last, since it ends the watcher too
}

run() {
    trap - HUP INT PIPE TERM
    # shellcheck disable=SC3045 # dash, bash and busybox all have these
    {
        ulimit -c 0
        ulimit -S -t "$2"
        ulimit -H -t "$(($2 + 10))" # for a program that outlives SIGXCPU
        ulimit -S -d "$3"
    } 2>/dev/null
    shift 3
    exec "$@"
}

# A service manager signals every process at once, and these two must outlast the host.
set +e
trap '' HUP INT PIPE TERM
read -r _ || watch "$1"
exec 3<&0
(exec <&3 >/dev/null 2>&1 && watch "$1") &
exec 3<&-
(exec </dev/null >&2 && run "$@")
echo "$?"
wait
