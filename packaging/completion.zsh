#compdef ptick
# Completion for ptick. The build fills in the commands and options from its --help.

local -a subcommands=(
    @COMMANDS@
)

if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command subcommands
    return
fi

shift words
((CURRENT--))
case $words[1] in
# @CASES@
esac
