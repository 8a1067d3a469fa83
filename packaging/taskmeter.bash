# shellcheck shell=bash
# Completion for taskmeter. Commands and options come from its own --help.

_taskmeter() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices help index
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')"
    else
        help=$("$program" "$command" --help 2>/dev/null)
        if [[ $word == -* ]]; then
            choices=$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
        elif [[ $previous == --format ]]; then
            choices=$(grep -e '^  --format=' <<<"$help" | grep -owE 'table|json|csv|html')
        elif [[ $previous == --by ]]; then
            choices="job user queue"
        elif [[ $previous == --user ]]; then
            choices=$(compgen -u -- "$word")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _taskmeter taskmeter
