Gem::Specification.new("counter", "1.0.0") do |gem|
  gem.summary = "A number in a file, which processes share"
  gem.authors = ["ukrun"]
  gem.files = ["lib/counter.rb"]
end
