test('base', executable('test-base',
    'test_clock.c', 'test_wheel.c',
    dependencies: [internals_dep, unit_dep]),
  suite: 'unit')
