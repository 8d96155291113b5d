test('filter', executable('test-filter', 'test_filter.c',
  dependencies: [internals_dep, unit_dep, dependency('libpcap')]), suite: 'unit')

test('collectors', executable('test-collectors', 'test_collectors.c',
  dependencies: [internals_dep, unit_dep]), suite: 'unit')
