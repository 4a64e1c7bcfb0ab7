# shellcheck shell=bash
# Completes commands, options and views from the program's own help, and else files.
_tickscope() {
    local tool=$1 word=$2 command=${COMP_WORDS[1]} view=() words=
    [[ $command == report && ${COMP_WORDS[3]-} == [a-z]* ]] && view=("${COMP_WORDS[3]}")
    if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
        return
    elif ((COMP_CWORD == 1)); then
        words=$("$tool" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* ]]; then
        words=$("$tool" "$command" "${view[@]}" --help 2>/dev/null |
            grep -oP '^ +(-\w, )?\K--[a-z0-9-]+')
    elif [[ $command == report && $3 == *.tks ]]; then
        words=$("$tool" report --help | awk '/^  [a-z]/ && $1 != "tickscope" { print $1 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}
complete -o default -F _tickscope tickscope
