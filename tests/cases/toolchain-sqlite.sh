# SQLite in both journal modes, with writers that compete for a database that the host already had.

setup() {
	for journal in delete wal; do
		sqlite3 "$journal.db" "pragma journal_mode = $journal; create table t(n); insert into t values (0)"
	done
}

insert_rows() {
	seq -f 'insert into t values (%g);' 25 | sqlite3 -cmd '.timeout 60000' "$1"
}

run() {
	for database in delete.db wal.db; do
		insert_rows "$database" &
		insert_rows "$database" &
		insert_rows "$database"
		wait
		sqlite3 "$database" 'begin; delete from t; rollback; vacuum'
		sqlite3 "$database" 'select count(*), sum(n) from t; pragma integrity_check'
	done
	ls
}
