test('kernel', executable('test-kernel', 'test_addresses.c', 'test_judge.c', 'test_tap.c',
  dependencies: script_dep), suite: 'unit')
