use Test::More tests => 1;
use File::Temp 'tempdir';
use POSIX '_exit';
use Counter;

my $path = tempdir(CLEANUP => 1) . '/count';
for (1 .. 4) {
    next if fork;
    Counter::step($path) for 1 .. 50;
    _exit(0);
}
1 while wait > 0;
is Counter::step($path), 201, 'processes take turns';
