lib_sources += files('arp.c', 'claims.c', 'connect.c', 'demux.c', 'errors.c', 'flow.c',
                     'flow_output.c', 'flow_room.c', 'flow_table.c', 'fragment_buffer.c',
                     'fragments.c', 'icmp.c', 'input.c', 'ip_reassembly.c', 'ndp.c', 'neighbour.c',
                     'net.c', 'output.c', 'parse.c', 'route.c', 'steering.c', 'strays.c',
                     'time_wait.c', 'udp.c')
