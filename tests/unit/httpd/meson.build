test('httpd', executable('test-httpd', 'test_plan.c', httpd_plan,
  include_directories: httpd_include, dependencies: [internals_dep, unit_dep]), suite: 'unit')

# The test defines the few calls of Gyre's that a read makes, in place of the shared library's.
test('httpd-reads', executable('test-httpd-reads', 'test_reads.c',
    include_directories: httpd_include,
    objects: gyre_httpd.extract_objects('access_log.c', 'cache.c', 'cache_jobs.c', 'cache_large.c',
      'cache_memory.c', 'coding.c', 'descriptors.c', 'disk.c', 'file.c', 'gzip.c', 'headers.c',
      'hosts.c', 'plan.c', 'response.c', 'roots.c', 'sibling.c', 'tally.c', 'transfer.c',
      'transfer_body.c', 'transfer_descriptor.c', 'transfer_disk.c', 'transfer_open.c'),
    dependencies: [gyre_dep, log_file_dep, unit_dep, dependency('libdeflate')]),
  suite: 'unit')
