# Completion of ukrun and ukctl, for bash-completion. An option is listed as WORD:KIND, with its value's kind.
# shellcheck shell=bash disable=SC2154 # _init_completion sets cur, prev, words and cword

# Offers those lines of its input that fit. Unlike compgen -W, it expands nothing in them.
_ukrun_offer() {
	local line
	while IFS= read -r line; do
		printf -v line %q "$line"
		[[ $line == "$cur"* ]] && COMPREPLY+=("$line")
	done
	return 0
}

_ukrun_policies() {
	local program file
	program=$(readlink -f "$(type -P ukrun)")
	for file in "${program%/*}"/../share/ukrun/policies/*.ini; do
		[[ -f $file ]] && basename "$file" .ini
	done
}

_ukrun_value() {
	case $1 in
	file) _filedir ;;
	directory) _filedir -d ;;
	command) _ukrun_offer < <(compgen -c -- "$cur") ;;
	variable) _ukrun_offer < <(compgen -e) ;;
	policy) _filedir ini; _ukrun_offer < <(_ukrun_policies) ;;
	sandbox) _ukrun_offer < <(ukctl list 2>/dev/null | sed -n '2,$s/^..\([^ ]*\).*/\1/p') ;;
	snapshot) _ukrun_offer < <(ukctl "${sandbox[@]}" snapshot --list 2>/dev/null | cut -c22-) ;;
	esac
}

# Succeeds if $1 is one of `options` and takes a value, and leaves the value's kind in `kind`.
_ukrun_takes_value() {
	local option
	for option in "${options[@]}"; do
		kind=${option#*:}
		[[ ${option%:*} == "$1" && $kind ]] && return 0
	done
	return 1
}

# Completes an option or its value, and fails if the cursor is at neither.
_ukrun_option() {
	local kind
	if [[ $cur == --*=* ]] && _ukrun_takes_value "${cur%%=*}"; then
		cur=${cur#*=}
		_ukrun_value "$kind"
	elif _ukrun_takes_value "$prev"; then
		_ukrun_value "$kind"
	elif [[ $cur == -* ]]; then
		_ukrun_offer < <(printf '%s\n' "${options[@]%:*}")
	else
		return 1
	fi
	return 0
}

# The command line of a run starts at word $1.
_ukrun_run() {
	local i kind offset rest ended='' options=(
		@bash-options ukrun@
	)
	for ((i = $1; i < cword; i++)); do
		if [[ ! $ended && ${words[i]} == -* ]]; then
			[[ ${words[i]} == -- ]] && ended=yes
			_ukrun_takes_value "${words[i]}" && ((i++))
		elif [[ ${words[i]} == *=* ]]; then
			ended=yes
		else
			break
		fi
	done
	((i >= cword)) && [[ ! $ended ]] && _ukrun_option && return
	# COMP_WORDS is also split at = and :, so the command has another index there.
	printf -v rest %s "${words[@]:0:i}"
	for ((offset = 0; ${#rest} && offset < COMP_CWORD; offset++)); do
		rest=${rest#"${COMP_WORDS[offset]}"}
	done
	_command_offset "$offset"
}

_ukrun() {
	local cur prev words cword
	_init_completion -n =: && _ukrun_run 1
}

_ukctl() {
	local cur prev words cword i kind command='' start operand sandbox=() options=(
		@bash-options ukctl@
	) commands=(
		@command-names@
	)
	_init_completion -n =: || return
	for ((i = 1; i < cword; i++)); do
		if _ukrun_takes_value "${words[i]}"; then
			sandbox+=("${words[@]:i++:2}")
		elif [[ ${words[i]} == --*=* ]]; then
			sandbox+=("${words[i]}")
		elif [[ ! $command && ${words[i]} != -* ]]; then
			command=${words[i]} start=$((i + 1))
		fi
	done
	case $command in
	@bash-commands@
	esac
	if [[ $command == policy && ${words[start]} == -- ]] && ((start < cword)); then
		_ukrun_run $((start + 1))
	elif [[ $command == compat ]]; then
		_ukrun_run "$start"
	elif _ukrun_option; then
		return
	elif [[ $command ]]; then
		_ukrun_value "$operand"
	else
		_ukrun_offer < <(printf '%s\n' "${commands[@]}")
	fi
}

complete -F _ukrun ukrun
complete -F _ukctl ukctl
