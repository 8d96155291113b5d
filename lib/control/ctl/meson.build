lib_sources += files('capture.c', 'client.c', 'commands.c', 'listings.c', 'query.c', 'socket.c',
                     'trace.c', 'upkeep.c')
