# title: Ruby
# does: rake test with forked workers, gem build and gem install
# packages: ruby=/usr/bin/ruby

version() {
	ruby -e 'puts RUBY_VERSION'
}

setup() {
	cp -R "$PROJECTS/ruby/." .
}

run() {
	rake | grep '1 assertions, 0 failures, 0 errors'
	gem build counter.gemspec
	gem install --local --user-install --no-document counter-1.0.0.gem
	ruby -r counter -e 'p Counter.step("count")'
}
