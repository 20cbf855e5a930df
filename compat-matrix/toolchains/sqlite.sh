# title: SQLite
# does: Three writers compete for a database, in both journal modes
# packages: sqlite3=/usr/bin/sqlite3
# quick: yes

version() {
	sqlite3 --version | cut -d' ' -f1
}

setup() {
	for journal in delete wal; do
		sqlite3 "$journal.db" "pragma journal_mode = $journal; create table t(writer, n)"
	done
}

run() {
	for database in delete.db wal.db; do
		for writer in 1 2 3; do
			seq -f "insert into t values ($writer, %g);" 50 | sqlite3 -cmd '.timeout 60000' "$database" &
		done
		wait
		sqlite3 "$database" 'vacuum; select writer, sum(n) from t group by 1; pragma integrity_check'
	done
}
