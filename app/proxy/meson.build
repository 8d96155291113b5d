gyre_proxy = executable('gyre-proxy', 'balance.c', 'connect.c', 'connection_log.c', 'groups.c',
  'health.c', 'listen.c', 'main.c', 'metrics.c', 'opening.c', 'probe.c', 'proxy_protocol.c',
  'records.c', 'resolver.c', 'settings.c', 'sharing.c', 'stream.c', 'targets.c',
  dependencies: [gyre_dep, log_file_dep, dependency('threads'), cc.find_library('m')],
  install: true, install_rpath: libdir)
