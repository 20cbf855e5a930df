project('tally', 'c')
threads = dependency('threads')
tally = library('tally', 'tally.c', dependencies: threads, install: true)
test('check', executable('check', 'check.c', link_with: tally, dependencies: threads))
