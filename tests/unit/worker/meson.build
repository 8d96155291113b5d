test('worker', executable('test-worker',
    'test_cpus.c', 'test_drain.c', 'test_raw.c', 'test_sizing.c',
    'test_threads.c', 'test_timers.c', 'test_unready.c',
    dependencies: script_dep),
  suite: 'unit', timeout: 300)
