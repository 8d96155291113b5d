lib_sources += files('attach.c', 'buf.c', 'channel.c', 'clock.c', 'counters.c', 'handle.c', 'ip.c',
                     'log.c', 'log_text.c', 'mempool.c', 'metric.c', 'metric_check.c', 'pulse.c',
                     'range.c', 'room.c', 'roster.c', 'slab.c', 'wheel.c')
