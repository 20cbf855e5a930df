# Completion of ukrun and ukctl. fish reads it under either name, so it starts afresh.
complete -c ukrun -e
complete -c ukctl -e

function __ukrun_sandboxes
	ukctl list 2>/dev/null | sed -n '2,$s/^..\([^ ]*\).*/\1/p'
end

function __ukrun_snapshots
	argparse --ignore-unknown name= -- (commandline -opc) 2>/dev/null
	ukctl --name=$_flag_name snapshot --list 2>/dev/null | cut -c22-
end

function __ukrun_policies
	set -l files (dirname (realpath (command -s ukrun)))/../share/ukrun/policies/*.ini
	string replace -r '.*/(.*)\.ini$' '$1' -- $files
end

# Prints the words before the cursor from the first that is no option, value or assignment, quoted.
function __ukrun_operands
	set -l valued (
		@valued-options@
	)
	set -l words (commandline -opc)[2..]
	while string match -qr '^-|=' -- $words[1]
		contains -- $words[1] $valued; and set -e words[1]
		set -e words[1]
	end
	set -q words[1]; and string escape -- $words
end

function __ukrun_before_command
	not __ukrun_operands >/dev/null
end

function __ukrun_command_is
	set -l words (__ukrun_operands)
	test "$words[1]" = "$argv"
end

function __ukrun_command
	set -l token (commandline -ct)
	if __ukrun_before_command
		string match -q -- '-*' $token; or __fish_complete_command
	else
		complete -C (string join ' ' -- (__ukrun_operands) "$token")
	end
end

function __ukrun_run
	set -l words (__ukrun_operands)
	set -l token (commandline -ct)
	complete -C (string join ' ' -- ukrun $words[2..] "$token")
end

complete -c ukrun -f -a '(__ukrun_command)'
@fish-options ukrun@

complete -c ukctl -f
@fish-options ukctl@
@fish-commands@
