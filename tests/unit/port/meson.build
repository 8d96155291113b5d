port_test = executable('test_port', 'main.c', 'drivers.c', 'test_offloads.c', 'test_shape.c',
  'test_spread.c', '../../nic/declared.c', include_directories: test_include,
  dependencies: [internals_dep, cmocka])
test('port', port_test, suite: 'unit')
