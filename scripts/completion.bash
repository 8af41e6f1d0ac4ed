#!/usr/bin/env bash
# Bash completion for mi. Commands, options and choices come from its help, so they are never out of date.

_mi_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@"); }

_mi() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help value index
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    help=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)   .*/\1/p')
    _mi_offer -W "$help --help --version" -- "$word"
    return
  fi
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ $command == run && ${COMP_WORDS[index]} == -- ]] || continue
    ((index + 1 < COMP_CWORD)) || _mi_offer -c -- "$word"
    return
  done

  # One line for each option: its long name, and the kind of value that it takes.
  help=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-.,\)\?\(--[a-z-]\+\) \?\([^ ]*\).*/\2 \3/p')
  value=$(awk -v option="$previous" '$1 == option { print $2 }' <<<"$help")
  if [[ $value == *'|'* ]]; then
    _mi_offer -W "${value//|/ }" -- "$word"
  elif [[ $word == -* ]]; then
    _mi_offer -W "$(cut -d ' ' -f 1 <<<"$help")" -- "$word"
  elif [[ $command == snapshot && -z $value && " ${COMP_WORDS[*]} " == *' --attach '* ]]; then
    _mi_offer -W "$(grep -ls '/libc[.-]' /proc/[0-9]*/maps | cut -d / -f 3)" -- "$word"
  elif [[ $command == snapshot && -z $value ]]; then
    _mi_offer -W "$(grep -ls /libmi.so /proc/[0-9]*/maps | cut -d / -f 3)" -- "$word"
  fi
}

# Where nothing is offered, the shell completes file names.
complete -o default -F _mi mi
