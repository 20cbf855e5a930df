# title: git
# does: Commits, rebases, bisects, packs, checks and clones a repository
# packages: git=/usr/bin/git
# quick: yes

version() {
	git --version | cut -d' ' -f3
}

setup() {
	cp -R "$PROJECTS/tally/." .
	git init -q -b main
}

run() {
	export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z
	git config user.name Test
	git config user.email test@example.org
	for file in *; do
		git add "$file"
		git commit -qm "$file"
	done
	git rebase -q --force-rebase --exec 'git diff --quiet' HEAD~3
	git bisect start HEAD HEAD~6
	git bisect run test ! -e plain.mk
	git bisect reset
	git gc -q --prune=now
	git fsck --strict
	git clone -q "file://$PWD" copy
	git -C copy log --format='%H %s'
}
