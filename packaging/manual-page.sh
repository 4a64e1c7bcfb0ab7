#!/bin/sh
# Prints tickscope(1), made from the help of the program that is given.
set -eu
tool=$1

cat <<ROFF
.TH TICKSCOPE 1 "" "$("$tool" --version)"
.SH NAME
tickscope \\- find out why a frame was slow
.SH SYNOPSIS
.B tickscope
.IR COMMAND " [" OPTION ...]
.SH DESCRIPTION
Tickscope takes timing, function summary, callgraph and instruction trace captures of unmodified,
optimised programs, and shows them in a browser or a terminal.
Results go to stdout, and progress and warnings to stderr. Nothing is printed in colour.
ROFF

for command in $("$tool" --help | awk '/^  [a-z]/ { print $1 }'); do
    "$tool" "$command" --help | awk -v command="$command" '
        { gsub(/\\/, "\\e"); gsub(/-/, "\\-"); gsub(/…/, "..."); gsub(/\047/, "\\(aq") }
        function start(next_mode) {
            if (mode == "verbatim") print ".fi"
            if (next_mode == "verbatim") print ".nf"
            mode = next_mode
        }
        NR == 1 { print ".SH " toupper(command); next }
        NR == 2 { sub(/^ +/, ""); print ".B " $0; next }
        /^Options:/ { start("options"); next }
        /^$/ { start("text"); print ".PP"; next }
        /^  \\-h, / { next }
        mode == "options" {
            sub(/^ +/, ""); split($0, parts, /  +/)
            print ".TP\n.B " parts[1] "\n\\&" parts[2]; next
        }
        /^ / && mode != "verbatim" { start("verbatim") }
        { print "\\&" $0 }
        END { start("") }'
done

# A view's help lists its own options first, and those of every view from --format on.
echo ".SH OPTIONS OF VIEWS"
for view in $("$tool" report --help | awk '/^  [a-z]/ && $1 != "tickscope" { print $1 }'); do
    "$tool" report "$view" --help | awk -v view="$view" '
        /^  --format/ { exit }
        /^  --/ {
            if (!count++) print ".SS " view
            gsub(/\\/, "\\e"); gsub(/-/, "\\-"); gsub(/\047/, "\\(aq")
            sub(/^ +/, ""); split($0, parts, /  +/)
            print ".TP\n.B " parts[1] "\n\\&" parts[2]
        }'
done

cat <<'ROFF'
.SH EXIT STATUS
.B record
returns a launched title's own status, 124 if what it waited for never came, 125 if Tickscope failed,
and 126 or 127 if the program cannot be run.
The other commands return 0, 1 for a regression or a broken budget, and 2 for a failure.
.SH SEE ALSO
The manual is in
.I share/doc/tickscope
under the install's prefix.
ROFF
