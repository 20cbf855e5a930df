#compdef ukrun ukctl

_ukrun_sandboxes() {
	local -a names=(${(f)"$(ukctl list 2>/dev/null | sed -n '2,$s/^..\([^ ]*\).*/\1/p')"})
	_wanted sandboxes expl sandbox compadd -a names
}

_ukrun_snapshots() {
	local -a labels=(${(f)"$(ukctl $sandbox snapshot --list 2>/dev/null | cut -c22-)"})
	_wanted snapshots expl snapshot compadd -a labels
}

_ukrun_policies() {
	local -a names=(${commands[ukrun]:A:h:h}/share/ukrun/policies/*.ini(N:t:r))
	_alternative 'policies:installed policy:compadd -a names' 'files:file:_files -g "*.ini"'
}

_ukrun_command() {
	while (( CURRENT > 1 )) && [[ $words[1] == (--|*=*) ]]; do
		shift words
		(( CURRENT-- ))
	done
	_normal
}

_ukrun_run() {
	local -a options=(
		@zsh-options ukrun@
	)
	_arguments -s -S $options '(-)*:: :_ukrun_command'
}

_ukctl() {
	local curcontext=$curcontext state state_descr line operand option
	local -A opt_args actions=(file _files sandbox _ukrun_sandboxes snapshot _ukrun_snapshots)
	local -a sandbox options=(
		@zsh-options ukctl@
	) summaries=(
		@zsh-summaries@
	)
	_arguments -C $options '1:command:{_describe command summaries}' '(-)*:: :->operands' && return
	[[ $state == operands ]] || return
	for option in --name --workspace; do
		(( $+opt_args[$option] )) && sandbox+=($option ${(Q)opt_args[$option]})
	done
	case $words[1] in
	@zsh-commands@
	esac
	if [[ $words[1] == policy && $words[2] == -- ]] && (( CURRENT > 2 )); then
		shift words
		(( CURRENT-- ))
		_ukrun_run
	elif [[ $words[1] == compat ]]; then
		_ukrun_run
	else
		_arguments -S $options "*: :${actions[$operand]:- }"
	fi
}

if [[ $service == ukctl ]]; then
	_ukctl "$@"
else
	_ukrun_run "$@"
fi
