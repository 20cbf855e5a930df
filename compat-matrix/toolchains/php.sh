# title: PHP
# does: Packs a site into a phar, serves it and tests its sessions
# packages: php-cli=/usr/bin/php
# needs: namespaces

version() {
	php -r 'echo PHP_VERSION;'
}

setup() {
	cp -R "$PROJECTS/php/." .
}

run() {
	php -d phar.readonly=0 test.php
}
