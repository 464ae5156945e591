# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for markrec. The verbs and the options come from --help, so they cannot drift.

# Usage: _markrec_offer WORDS [PREFIX], where the prefix is what has been settled of the word.
_markrec_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
	__ltrim_colon_completions "$cur"
}

# For a value that is a list with commas.
_markrec_offer_items() {
	_markrec_offer "$1" "${cur%"${cur##*,}"}"
}

# Examples have other commands' options too.
_markrec_options() {
	"$markrec" "$@" --help | sed '/^Example/,$d' | grep -oE -e '--[a-z][a-z-]*'
}

_markrec_verbs() {
	"$markrec" --help | sed -n '/^Example/q; s/^  \([a-z]\+\)  .*/\1/p'
}

_markrec_events() {
	"$markrec" list "$@" 2>/dev/null | cut -d ' ' -f 1
}

_markrec_offer_programs() {
	_filedir
	[[ -z $cur || $cur == */* ]] || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$cur")
}

# Sets $command to the place of a "--" before the cursor, or fails.
_markrec_find_command() {
	for ((command = 1; command < COMP_CWORD; command++)); do
		[[ ${COMP_WORDS[command]} != -- ]] || return 0
	done
	return 1
}

# Fails unless the previous word is an option that takes a value.
_markrec_value() {
	case $verb:$prev in
	record:-e | record:--event) _markrec_offer_items "none $(_markrec_events)" ;;
	record:--count) _markrec_offer_items "$(_markrec_events hw cache sw)" ;;
	record:-p | list:-p | *:--pid) _markrec_offer_items "$(cd /proc && compgen -G '[0-9]*')" ;;
	record:--transport) _markrec_offer "auto kernel ring" ;;
	record:--switch-output) _markrec_offer "signal" ;;
	record:--wakeups) _markrec_offer "own all none" ;;
	record:--call-graph) _markrec_offer "fp dwarf" ;;
	export:--format) _markrec_offer "firefox chrome folded pprof" ;;
	*:--format) _markrec_offer "table csv json jsonl markdown html" ;;
	*:--symfs) _filedir -d ;;
	*:-i | *:--input | *:-o | *:--output) _filedir ;;
	# In the help, a value's name is one space after its option, and a description further.
	*:-*) "$markrec" "$verb" --help | grep -qE -e "^ +(.*, )?$prev(, --[a-z-]+)? [A-Z0-9]" ;;
	*) return 1 ;;
	esac
}

_markrec() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split markrec verb command
	_init_completion -s -n : || return
	markrec=${words[0]}
	__expand_tilde_by_ref markrec
	verb=${words[1]}
	[[ $verb != -* ]] || verb=record

	if ((cword == 1)) && [[ $cur != -* && $split == false ]]; then
		_markrec_offer "$(_markrec_verbs)"
	elif [[ $verb == record ]] && _markrec_find_command; then
		_command_offset $((command + 1))
	elif _markrec_value 2>/dev/null; then
		return
	elif [[ $cur == -* ]]; then
		_markrec_offer "$(_markrec_options "$verb" 2>/dev/null; ((cword > 1)) || _markrec_options)"
	elif [[ $verb == diff ]]; then
		_filedir
	elif [[ $verb == list && (${words[2]} == functions || ${words[2]} == usdt) ]] && ((cword > 2)); then
		((cword > 3)) || _markrec_offer_programs
	elif [[ $verb == list ]]; then
		_markrec_offer "hardware cache software pmu vendor tracepoint functions usdt"
	fi
}

complete -F _markrec markrec
