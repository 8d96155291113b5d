lib_sources += files('api.c', 'cpus.c', 'dataplane.c', 'eal.c', 'group.c', 'leaks.c', 'loop.c',
                     'preflight.c', 'raw.c', 'sizing.c', 'stop.c', 'timers.c', 'turn.c',
                     'tls.c', 'worker.c')
