test('httpd', executable('test-httpd', 'test_plan.c', httpd_plan,
  include_directories: httpd_include, dependencies: [internals_dep, unit_dep]), suite: 'unit')

httpd_objects = gyre_httpd.extract_objects('access_log.c', 'cache.c', 'cache_jobs.c',
  'cache_large.c', 'cache_memory.c', 'coding.c', 'descriptors.c', 'disk.c', 'file.c', 'gzip.c',
  'headers.c', 'hosts.c', 'plan.c', 'response.c', 'roots.c', 'sibling.c', 'tally.c', 'transfer.c',
  'transfer_body.c', 'transfer_descriptor.c', 'transfer_disk.c', 'transfer_open.c')

# Each test defines the few calls of Gyre's that it needs, in place of the shared library's.
foreach name : ['cache', 'reads']
  test('httpd-' + name, executable('test-httpd-' + name, 'test_' + name + '.c',
      include_directories: httpd_include, objects: httpd_objects,
      dependencies: [gyre_dep, log_file_dep, unit_dep, dependency('libdeflate')]),
    suite: 'unit')
endforeach
