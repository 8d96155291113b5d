test('config', executable('test-config',
    'harness.c', 'test_file.c', 'test_flags.c', 'test_network.c', 'test_ports.c',
    'test_print.c', 'test_program.c', 'test_reload.c', 'test_secrets.c', 'test_service_ports.c',
    'test_threads.c', 'test_tls.c', 'test_values.c',
    dependencies: [internals_dep, unit_dep]),
  env: {'CONFIGURATION_PAGE': meson.project_source_root() / 'docs/configuration.md'},
  suite: 'unit')
