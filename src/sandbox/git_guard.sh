#!/bin/sh
# Wrench puts this before git on the PATH of a confined command. Git goes on when it cannot replace a file, and leaves
# a checkout half done. So this works out which files a call would change, and refuses it if one is locked.
# It protects nothing: the sandbox does that, with or without it.
#
# WRENCH_LOCKED and WRENCH_WRITABLE list paths, one to a line, as every list here does. WRENCH_SEALED lists the folders
# that are locked but for the subfolders that they have.

here=${0%/*}
git=$(PATH=${PATH##*"$here":} command -v git) || { echo "git: command not found" >&2; exit 127; }
[ "$GIT_EXEC_PATH" = "$here" ] && unset GIT_EXEC_PATH
newline='
'

ask() { "$git" $globals -c core.quotePath=false -c diff.relative=false "$@" 2> /dev/null < /dev/null; }
differing() { ask diff --name-only --no-renames "$@"; }
touched_by() { ask log --name-only --no-renames --no-show-signature --format= "$@"; }
state() { cat "$(ask rev-parse --absolute-git-dir)/$1"; }
is_revision() { ask rev-parse --quiet --verify "$1^{tree}" > /dev/null; }

# Whether one of these options was given. `-f` also finds `-qf`.
has() {
    for wanted; do
        for option in $options; do
            case $wanted:$option in
                -?:--*) ;;
                -?:-*"${wanted#-}"* | "$option:$option") return 0 ;;
            esac
        done
    done
    return 1
}

# Sorts the words after the verb into options, operands, paths (after `--`), and the source of the files.
parse() {
    options='' operands='' paths='' source=''
    # The short options that take a value.
    case $verb in
        checkout) letters=bB ;;
        switch) letters=cC ;;
        merge) letters=mFsX ;;
        rebase) letters=sXx ;;
        *) letters=mX ;;
    esac
    while [ $# -gt 0 ]; do
        word=$1
        shift
        takes_next=''
        case $verb:$word in
            *:--) paths="$*"; return ;;
            *:-) operands="$operands@{-1}$newline" ;;
            *:--source=* | *:--onto=*) source=${word#*=} ;;
            *:--source | *:--onto | restore:-s) source=$1 takes_next=yes ;;
            *:--create | *:--force-create | *:--orphan | *:--message | *:--file | *:--exec | *:--mainline | \
                *:--strategy | *:--strategy-option) options=$options$word$newline takes_next=yes ;;
            *:--*) options=$options${word%%=*}$newline ;;
            restore:-* | read-tree:-*) options=$options$word$newline ;;
            *:-*)
                options=$options${word%%[$letters]*}$newline
                [ -z "${word#*[$letters]}" ] && takes_next=yes
                ;;
            *) operands=$operands$word$newline ;;
        esac
        [ -n "$takes_next" ] && [ $# -gt 0 ] && shift
    done
}

stashes_first() {
    has --no-autostash --continue --skip --abort && return 1
    has --autostash || [ "$(ask config --bool "$verb.autoStash")" = true ]
}

changed_by_checkout() {
    if is_revision "$1"; then
        source=$1
        shift
    elif [ $# = 1 ] && [ -z "$paths" ]; then
        # A branch that only a remote has yet.
        source=$(ask for-each-ref --count=1 --format='%(refname)' "refs/remotes/*/$1")
        [ -n "$source" ] && shift
    fi
    if [ -n "$*$paths" ]; then
        differing --diff-filter=a $source -- "$@" $paths
    elif [ "$verb" = switch ] && has --orphan; then
        ask ls-files --full-name :/
    elif has -f --force --discard-changes; then
        differing "${source:-HEAD}" --
    else
        differing HEAD "${source:-HEAD}" --
    fi
}

changed_by_merge() {
    has --abort && differing --cached HEAD --
    has --abort --continue && return
    [ $# = 0 ] && set -- '@{upstream}'
    for other; do
        # What the other side has changed, unless this side has the same already.
        {
            differing "HEAD...$other" -- || differing --diff-filter=d HEAD "$other" --
            differing HEAD "$other" --
        } | sort | uniq -d
    done
}

# Reads a list of steps, such as `pick 1a2b3c Subject`.
changed_by_steps() {
    commits=$(awk '!/^#/ && $2 ~ /^[0-9a-f]+$/ { print $2 }')
    [ -n "$commits" ] && touched_by --no-walk $commits --
}

changed_by_pick() {
    if has --abort; then
        differing --cached "$(state sequencer/head || echo HEAD)" --
    elif has --continue --skip; then
        has --skip && differing --cached HEAD --
        # The first step is the one that stopped.
        state sequencer/todo | sed 1d | changed_by_steps
    elif [ $# -gt 0 ]; then
        touched_by --no-walk -m "$@" --
    fi
}

changed_by_rebase() {
    upstream=${1:-'@{upstream}'}
    branch=${2:-HEAD}
    if has --abort; then
        differing "$(state rebase-merge/orig-head)" --
    elif has --continue --skip; then
        state rebase-merge/git-rebase-todo | changed_by_steps
    elif has --root; then
        touched_by "${1:-HEAD}" --
    elif [ -z "$source" ] && ! has -i --interactive -f --force-rebase --no-ff --autosquash &&
        ask merge-base --is-ancestor "$upstream" "$branch"; then
        differing HEAD "$branch" --
    else
        differing HEAD "${source:-$upstream}" --
        touched_by "$upstream..$branch" --
    fi
}

changed_by_stash() {
    action=${1:-push}
    [ $# -gt 0 ] && shift
    case $action in
        push | save)
            [ "$action" = save ] && set --
            set -- "$@" $paths
            differing HEAD -- "$@"
            has -u --include-untracked && ask ls-files --full-name --others --exclude-standard -- "${@:-:/}"
            has -a --all && ask ls-files --full-name --others -- "${@:-:/}"
            ;;
        pop | apply | branch)
            [ "$action" = branch ] && [ $# -gt 0 ] && shift
            case ${1:-0} in
                *[!0-9]*) stash=$1 ;;
                *) stash="stash@{${1:-0}}" ;;
            esac
            [ "$action" = branch ] && differing HEAD "$stash^" --
            differing "$stash^" "$stash" --
            ask ls-tree -r --name-only --full-tree "$stash^3"
            ;;
    esac
}

changed_by_bisect() {
    case $1 in
        reset) differing HEAD "${2:-$(state BISECT_START)}" -- ;;
        start | good | bad | old | new)
            shift
            set -- HEAD "$@" $(ask for-each-ref --format='%(refname)' refs/bisect)
            touched_by "$@" --not $(ask merge-base --octopus "$@") --
            ;;
    esac
}

# The files that the call would change, from the top of the checkout.
changed() {
    has -h --help --quit --edit-todo --show-current-patch --dry-run && return
    case $verb in
        merge | rebase) stashes_first && differing HEAD -- ;;
    esac
    case $verb in
        switch | checkout) changed_by_checkout "$@" ;;
        restore) { has -W --worktree || ! has -S --staged; } && differing $source -- "$@" $paths ;;
        reset | read-tree)
            has --hard -u && differing "${1:-HEAD}" --
            has --merge --keep && differing --cached "${1:-HEAD}" --
            ;;
        merge) changed_by_merge "$@" ;;
        cherry-pick | revert) changed_by_pick "$@" ;;
        rebase) changed_by_rebase "$@" ;;
        stash) changed_by_stash "$@" ;;
        bisect) changed_by_bisect "$@" ;;
        rm) has --cached -n || ask ls-files --full-name -- "$@" $paths ;;
        am | apply) has --cached --check --stat --numstat || ask apply --numstat "$@" | cut -f 3 ;;
    esac
}

# Prints the first locked file of its input. The innermost listed path decides. A file under none is locked if only a
# part of its checkout is writable.
first_locked() {
    subfolders=$([ -n "$WRENCH_SEALED" ] && find $WRENCH_SEALED -mindepth 1 -maxdepth 1 -type d)
    TOP=$(ask rev-parse --show-toplevel) SUBFOLDERS=$subfolders awk '
        function innermost(file, places,    i, longest) {
            for (i in places)
                if ((places[i] == "/" || index(file "/", places[i] "/") == 1) && length(places[i]) > longest)
                    longest = length(places[i])
            return longest + 0
        }
        BEGIN {
            top = ENVIRON["TOP"] "/"
            split(ENVIRON["WRENCH_LOCKED"] "\n" ENVIRON["WRENCH_SEALED"], locked, "\n")
            split(ENVIRON["WRENCH_WRITABLE"] "\n" ENVIRON["SUBFOLDERS"], writable, "\n")
            for (i in writable) if (index(writable[i], top) == 1) is_partial = 1
        }
        top != "/" && $0 != "" {
            sub(/^"/, "")
            open = innermost(top $0, writable)
            if (open ? innermost(top $0, locked) >= open : is_partial) { print top $0; exit }
        }'
}

# Prints the locked file that stops the call, or "relay" if git will call git for the part that matters.
judge() {
    set -f
    IFS=$newline
    globals=''
    while [ $# -gt 0 ]; do
        case $1 in
            -C | -c | --git-dir | --work-tree | --namespace) globals=$globals$1$newline$2$newline; shift ;;
            -p | --paginate) ;;
            -*) globals=$globals$1$newline ;;
            *) break ;;
        esac
        [ $# -gt 0 ] && shift
    done
    [ $# = 0 ] && return
    verb=$1
    shift
    case $verb in
        pull) echo relay ;;
        switch | checkout | restore | reset | read-tree | merge | cherry-pick | revert | rebase | stash | bisect | rm | am | apply)
            parse "$@"
            changed $operands | first_locked
            ;;
        status | diff | log | show | add | commit | rev-parse | ls-files | config) ;;
        *)
            [ -z "$is_alias" ] && expansion=$(ask config --get "alias.$verb") || return
            is_alias=yes
            case $expansion in
                !*) echo relay ;;
                *) judge $globals $(printf %s "$expansion" | tr ' ' '\n') "$@" ;;
            esac
            ;;
    esac
}

verdict=$(is_alias='' && judge "$@" 2> /dev/null)
case $verdict in
    relay) exec "$git" --exec-path="$here" "$@" ;;
    /*)
        echo "The sandbox refused \`git $*\` before it changed any file: it would change $verdict," \
            "which confined commands may not replace." >&2
        exit 1
        ;;
esac
exec "$git" "$@"
