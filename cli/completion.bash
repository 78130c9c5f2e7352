# shellcheck shell=bash
# Completion for fabric-check. Commands, options and findings come from the command itself.

_fabric_check_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "$current"); }

_fabric_check() {
  local program=$1 current=$2 previous=$3 command='' i
  COMPREPLY=()
  # Bash splits --option=value into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
    check | exec | node | capture | compare | diagnose | explain | config | report)
      command=${command:-${COMP_WORDS[i]}} ;;
    --)
      [[ $previous == -- && $current != */* && $command =~ check|exec ]] && _fabric_check_offer -c
      return 0 ;;
    esac
  done

  case $previous in
  --config | --state) return 0 ;;
  --root) _fabric_check_offer -d && return 0 ;;
  --mpi) _fabric_check_offer -W 'none pmi2 pmix cray_shasta' && return 0 ;;
  -p | --partition)
    _fabric_check_offer -W "$("$program" config 2>/dev/null |
      sed -n 's/^  PartitionName=\([[:alnum:]_.-]*\).*/\1/p')"
    return 0 ;;
  esac

  if [[ $current == -* ]]; then
    _fabric_check_offer -W "$("$program" ${command:+"$command"} --help |
      sed -n 's/^  \(-., *\)\?\(--[a-z]*\).*/\2/p')"
  elif [[ -z $command ]]; then
    _fabric_check_offer -W "$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')"
  elif [[ $command == explain ]]; then
    _fabric_check_offer -W "$("$program" explain | cut -d' ' -f1)"
  fi
  return 0
}

complete -o default -F _fabric_check fabric-check
