# title: Perl
# does: MakeMaker: make test with forked workers, and make install
# packages: perl=/usr/share/perl/*/ExtUtils/MakeMaker.pm make=/usr/bin/make

version() {
	perl -e 'printf "%vd", $^V'
}

setup() {
	cp -R "$PROJECTS/perl/." .
}

run() {
	perl Makefile.PL INSTALL_BASE="$PWD/installed"
	make test | grep 'Result: PASS'
	make install
	perl -I installed/lib/perl5 -MCounter -E 'say Counter::step("count")'
}
