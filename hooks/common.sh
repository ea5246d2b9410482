# agentdesk: shared by the hooks. Builtins only, so that a hook with nothing to do starts no process.

hooks=${0%/*/*}
case $hooks in /*) ;; *) hooks=$PWD/$hooks ;; esac
. "$hooks/settings.sh"
# In a repository that was moved or copied, the settings name the old place until `agentdesk init` is run.
if ! [ "${hooks%/*/*}" -ef "${main_git_dir%/worktrees/*}" ] && ! [ "${hooks%/*/*}" -ef "$main_git_dir" ]; then
    main_git_dir=${hooks%/*/*}
    main_tree=${main_git_dir%/.git}
fi
. "$hooks/python.sh"
theirs=${earlier:+$earlier/${0##*/}}

has_theirs() {
    [ -f "$theirs" ] && [ -x "$theirs" ]
}

# Finish with the hook that git would have run without us. It runs where it lies, since some use $0.
pass_on() {
    if has_theirs; then exec "$theirs" "$@"; fi
    exit 0
}

# Standard input can be read only once, so two hooks that both want it are each fed $input.
feed() {
    if [ -n "$input" ]; then printf '%s\n' "$input"; fi | "$@"
}

# `git worktree add` runs the main tree's post-checkout hook, but in the new worktree.
in_main_tree() {
    if [ -n "${GIT_DIR-}" ]; then [ "$GIT_DIR" -ef "$main_git_dir" ]; else [ . -ef "$main_tree" ]; fi
}

# The gates also get the PATH that `agentdesk init` had. It comes first where an editor's is bare,
# or the system's python and node would stand in for the project's.
find_full_path() {
    full_path=$path_at_init:$PATH
    rest=$PATH:
    while [ -n "$rest" ]; do
        case ${rest%%:*} in
        /bin | /sbin | /usr/bin | /usr/sbin | /usr/local/bin | /usr/local/sbin | */git-core) ;;
        *) full_path=$PATH:$path_at_init ;;
        esac
        rest=${rest#*:}
    done
}

agentdesk_hook() {
    find_full_path
    set -- "${0##*/}" "${hooks%/*}" "$main_tree" "$trunk" "$@"
    if [ -x "$python" ] && [ -f "$package" ]; then
        PATH=$full_path "$python" -E -P -c 'from agentdesk.hook import main; main()' "$@"
    elif PATH=$full_path command -v agentdesk >/dev/null; then
        PATH=$full_path command agentdesk hook "$@"
    else
        return 127
    fi
}

# Only a deliberate refusal stops a commit. If agentdesk is broken or gone, the work goes on.
unless_refused() {
    # A landing moves the trunk itself, and says so in the reflog.
    case ${GIT_REFLOG_ACTION-} in "agentdesk "*) return 0 ;; esac
    agentdesk_hook "$@"
    [ $? != 77 ] || exit 1
}

# Hides one of our files from git until the person's git command has ended.
step_aside() {
    agentdesk_hook may-step-aside </dev/null && mv "$1" "$1.aside" || return
    # A new shell, since a subshell would hold git's output open, and whoever reads that would wait for ever.
    /bin/sh -c 'trap "" HUP INT; while kill -0 "$1"; do sleep 0.02; done; mv "$0.aside" "$0"' "$1" $PPID \
        </dev/null >/dev/null 2>&1 &
}

# `agentdesk doctor` asks whether git reaches Python through this hook, and wants nothing else to happen.
if [ -n "${AGENTDESK_PROBE-}" ]; then
    agentdesk_hook
    exit 1
fi
