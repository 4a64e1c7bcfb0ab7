#compdef tickscope
# Completes commands and options from the program's own help, and else files.
if ((CURRENT == 2)); then
    compadd -- ${(f)"$($words[1] --help | awk '/^  [a-z]/ { print $1 }')"}
elif [[ $PREFIX == -* ]]; then
    local view=
    [[ $words[2] == report && $words[4] == [a-z]* ]] && view=$words[4]
    compadd -- ${(f)"$($words[1] $words[2] $view --help | grep -oP '^ +(-\w, )?\K--[a-z0-9-]+')"}
else
    _files
fi
