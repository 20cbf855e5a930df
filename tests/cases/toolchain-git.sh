# Everyday git in a repository that the host already had. Fixed dates make the commit ids comparable.

export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'

commit() {
	echo "$1" >>"$1"
	git add -A
	git commit -qm "$1"
}

setup() {
	git config --global user.name 'Test User'
	git config --global user.email test@example.org
	git init -q -b main project
	cd project || exit
	mkdir src
	ln -s src/one link
	commit src/one
	commit src/two
	git worktree add -q -b side ../side
	printf '#!/bin/sh\necho the hook ran\n' >.git/hooks/pre-commit
	chmod +x .git/hooks/pre-commit
}

run() {
	exec 2>&1
	cd project || exit
	git diff-files --exit-code
	git switch -qc topic
	git mv src lib
	chmod +x lib/one
	git status --short
	commit three
	(cd ../side && commit four)
	git rebase -q side
	echo unfinished >>three
	git stash -q
	git stash pop -q
	git diff
	git switch -qf main
	git merge -q --ff-only topic
	git worktree remove ../side
	git gc -q --prune=now
	git fsck --strict --no-progress
	git clone -q . ../linked
	git clone -q "file://$PWD" ../packed
	git -C ../linked status --short --branch
	git -C ../packed log --format='%H %an %s' --name-status
	find .git -name '*.lock'
}
