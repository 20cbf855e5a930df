package Counter;
use strict;
use Fcntl qw(:DEFAULT :flock);

# A number in a file, which processes share.
sub step {
    sysopen my $file, shift, O_RDWR | O_CREAT or die $!;
    flock $file, LOCK_EX or die $!;
    my $value = <$file> + 1;
    seek $file, 0, 0;
    print $file $value;
    close $file or die $!;
    return $value;
}

1;
