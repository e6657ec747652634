# shellcheck shell=bash
# Completion for ptick. The build fills in the commands and options from its --help.

_ptick_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$word")
}

# The operand at this index is a program, and its own arguments follow.
_ptick_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _ptick_offer -c
    else
        _ptick_offer -f
    fi
}

_ptick() {
    local word=${COMP_WORDS[COMP_CWORD]} options='' verbs='' runs_program='' i option
    local -A values=() # for each option that takes one: its words, or FILE
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        _ptick_offer -W '@COMMANDS@ help --help --version'
        return
    fi
    case ${COMP_WORDS[1]} in
    # @CASES@
    esac
    for ((i = 2; i < COMP_CWORD; i++)); do
        option=${COMP_WORDS[i]}
        if [[ $option && ${values[$option]+takes one} ]]; then
            # bash makes separate words of "=", ":" and "@", also inside a value.
            [[ ${COMP_WORDS[++i]} == = ]] && ((i++))
            while [[ ${COMP_WORDS[i + 1]} == [=:@] ]]; do ((i += 2)); done
            ((i < COMP_CWORD)) && continue
            [[ $word == = ]] && word=
            if [[ ${values[$option]} == FILE ]]; then
                _ptick_offer -f
            else
                _ptick_offer -W "${values[$option]}"
            fi
            return
        elif [[ $runs_program && ($option == -- || $option != -*) ]]; then
            [[ $option == -- ]] && ((i++))
            _ptick_program "$i"
            return
        fi
    done
    if [[ $word == -* ]]; then
        _ptick_offer -W "$options"
    elif [[ $verbs ]]; then
        _ptick_offer -W "$verbs"
    elif [[ $runs_program ]]; then
        _ptick_program "$COMP_CWORD"
    else
        _ptick_offer -f
    fi
}

complete -o filenames -F _ptick ptick
