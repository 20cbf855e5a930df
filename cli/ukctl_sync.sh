# What `ukctl sync` runs inside: puts the commits after $2, or all if that is empty, on top of $1.
# It succeeds if that is done or has stopped at a conflict. It is compiled into ukctl.
onto=$1 upstream=$2

export GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'core.hookspath=/dev/null' \
'rebase.updaterefs=false' 'submodule.recurse=false'"

add() {
	git update-index --add --remove -z --stdin
}

has_conflicts() {
	[ -n "$(git ls-files --unmerged)" ]
}

# Git's stash brings back the files, but not what was staged. Where that no longer applies, new files at least.
stage_again() {
	git reset -q
	git diff-tree --quiet "$old" "$staged" && return
	git diff-tree -p --binary "$old" "$staged" | git apply --cached 2>/dev/null && return
	git diff-tree -r -z --name-only --diff-filter=A "$old" "$staged" | add
	return 1
}

git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || export GIT_COMMITTER_NAME=ukctl GIT_COMMITTER_EMAIL=ukctl@localhost
old=$(git rev-parse HEAD) && staged=$(git write-tree) || exit

# Git would refuse to stash a file that is only meant to be added, or to overwrite an untracked one.
git diff-files -z --name-only --diff-filter=A | add
git diff-index --cached -z --name-only --diff-filter=D --ignore-submodules "$onto" |
	xargs -0r git --literal-pathspecs ls-files -z --others -- | add

# For staged content that is in no file.
saved=$(git diff-files --quiet || git diff-tree --quiet "$old" "$staged" || git stash create)

set -- --autostash --no-autosquash --onto "$onto" "${upstream:---root}"
[ -z "$(git rev-list -1 --merges HEAD ${upstream:+"^$upstream"})" ] || set -- --rebase-merges=rebase-cousins "$@"
said=$(git rebase -q "$@" 2>&1) && ! has_conflicts && stage_again && exit

[ -z "$saved" ] || git stash store -q -m 'staged before ukctl sync' "$saved"
has_conflicts || git merge-base --is-ancestor "$onto" HEAD && exit
echo "$said" >&2
exit 2
