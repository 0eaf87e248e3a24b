# Bash completion for proctor. Commands, options and policies are read from the program's output.
_proctor_list_candidates() {
    local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        "$program" --help | awk '/^  proctor / { print $2 } END { print "--help\n--version" }'
    elif [[ $current == -* ]]; then
        "$program" "$command" --help | grep -o -- '  --[a-z-]*' | tr -d ' '
    elif [[ $previous == @(--policy|--allow-policy) || $command/$previous == policy/show ]]; then
        "$program" policy list | cut -d ' ' -f 1
    elif [[ $previous == --session || $command/${COMP_WORDS[2]:-} == sessions/remove ]]; then
        "$program" sessions | sed -En 's/ +[0-9]{4}-[0-9]{2}-[0-9]{2} .*//p'
    else
        case $previous in
        policy) printf '%s\n' list show ;;
        sessions) printf '%s\n' list remove clean ;;
        --view) printf '%s\n' teacher student ;;
        --format) printf '%s\n' text json gradescope junit ;;
        esac
    fi
}

# If COMPREPLY stays empty, bash completes a file name.
_proctor() {
    local word previous=$3
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    while read -r word; do
        [[ $word != "$2"* ]] || COMPREPLY+=("$(printf %q "$word")")
    done < <(_proctor_list_candidates "$1" "$2" "$previous" 2>/dev/null)
}

complete -o default -F _proctor proctor
