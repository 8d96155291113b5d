httpd_include = include_directories('.')
httpd_plan = files('coding.c', 'plan.c')

gyre_httpd = executable('gyre-httpd',
  'access_log.c', 'cache.c', 'cache_jobs.c', 'cache_large.c', 'cache_memory.c', 'demo.c',
  'descriptors.c', 'disk.c', 'file.c', 'gzip.c', 'headers.c', 'hosts.c', 'main.c', 'readiness.c',
  'response.c', 'roots.c', 'sibling.c', 'site.c', 'tally.c', 'transfer.c', 'transfer_body.c',
  'transfer_descriptor.c', 'transfer_disk.c', 'transfer_open.c',
  httpd_plan,
  dependencies: [gyre_dep, log_file_dep, dependency('libdeflate'), dependency('threads')],
  install: true, install_rpath: libdir)
