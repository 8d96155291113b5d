lib_sources += files('api.c', 'cpus.c', 'dataplane.c', 'eal.c', 'group.c', 'leaks.c', 'loop.c',
                     'preflight.c', 'raw.c', 'sizing.c', 'stop.c', 'timers.c', 'turn.c',
                     'health.c', 'kernel.c', 'tls.c', 'unready.c', 'worker.c')
