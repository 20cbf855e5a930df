# title: PostgreSQL
# does: initdb, pgbench over TCP, recovery from a crash, and pg_dump
# packages: postgresql=/usr/lib/postgresql/*/bin/initdb
# needs: namespaces

version() {
	psql --version | cut -d' ' -f3
}

setup() {
	ln -s "$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)" bin
}

run() {
	export PGDATA="$PWD/data" PGHOST=127.0.0.1 PGDATABASE=postgres
	bin/initdb --auth=trust --no-sync >&2
	bin/pg_ctl start -s -t 300 -l log -o "-k $TMPDIR"
	bin/pgbench -iq
	bin/pgbench -c 4 -t 100 | grep 'actually processed: 400/400'
	bin/pg_ctl restart -s -t 300 -l log -m immediate
	grep -o 'automatic recovery in progress' log
	bin/psql -Atc 'select sum(delta) = (select sum(abalance) from pgbench_accounts) from pgbench_history'
	bin/pg_dump -h "$TMPDIR" | wc -l
	bin/pg_ctl stop -s -t 300
}
