# shellcheck shell=bash
# Completion for cldoctor. Commands, options, their choices and ids are asked of the program, so they cannot go stale.

_cldoctor() {
    local program=$1 word=$2 previous=$3 help usage command='' index words
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null) || return
    local commands
    commands=$(sed -n '/^Subcommands:/I,/^Exit/s/^  \([a-z]\+\) .*/\1/p' <<<"$help")
    for ((index = 1; index < COMP_CWORD; ++index)); do
        [ "${COMP_WORDS[index]}" != -- ] || return 0
        if [ -z "$command" ] && grep -qxF -- "${COMP_WORDS[index]}" <<<"$commands"; then command=${COMP_WORDS[index]}; fi
    done
    # What the option before this word takes, such as FILE or INT:{32,64}.
    usage=$(awk -v option="$previous" '{ sub(/, +-/, ",-") } /^ +-/ && index("," $1 ",", "," option ",") &&
        $2 ~ /^[A-Z][A-Z]/ { print $2 }' <<<"$help")
    case $usage in
    GLOB) words=$("$program" probes | awk '/^ ?[a-z]/ { print $1 }') ;;
    *'{'*) words=$(sed 's/.*{//; s/}.*//; s/,/ /g' <<<"$usage") ;;
    ?*) return ;;
    *)
        case $word:$command in
        -*) words=$(grep -E '^ +-' <<<"$help" | cut -c1-24 | grep -oE -- '--[a-z-]+') ;;
        *:) words=$commands ;;
        *:repro) words="stress $("$program" probes | awk '/^ ?[a-z]/ { print $1 }')" ;;
        *:explain) words=$({ "$program" explain && "$program" probes; } | awk '/^ ?[a-z]/ { print $1 }') ;;
        *) return ;;
        esac
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _cldoctor cldoctor
