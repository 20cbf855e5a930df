<?php
$archive = new Phar('site.phar');
$archive->addFile('index.php');
file_put_contents('router.php', '<?php require "phar://site.phar/index.php";');
$server = proc_open([PHP_BINARY, '-S', '127.0.0.1:8080', 'router.php'], [2 => ['pipe', 'w']], $pipes);
fgets($pipes[2]);
$visitor = stream_context_create(['http' => ['header' => 'Cookie: PHPSESSID=visitor']]);
foreach (range(1, 20) as $visit) {
    if (file_get_contents('http://127.0.0.1:8080/', false, $visitor) != $visit) {
        exit(1);
    }
}
proc_terminate($server);
echo "$visit visits; the server ended with ", proc_close($server), "\n";
