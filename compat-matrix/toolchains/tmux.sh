# title: tmux
# does: A detached server with two panes, typed into and read back
# packages: tmux=/usr/bin/tmux
# needs: namespaces

version() {
	tmux -V | cut -d' ' -f2
}

setup() {
	:
}

run() {
	export SHELL=/bin/sh
	tmux new-session -d -x 100 -y 30 'head -n 1 | sed "s,^,got ,"; stty size; tmux wait-for -S seen; cat'
	tmux split-window -d -h cat
	tmux list-panes -F '#{pane_index} #{pane_width}x#{pane_height}'
	tmux send-keys hello Enter
	tmux wait-for seen
	until tmux capture-pane -p | grep -q '^30 '; do sleep 0.01; done
	tmux capture-pane -p | grep -x 'got hello'
	tmux kill-server
}
