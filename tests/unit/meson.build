# TEST() and main() for every cmocka program; test.h shows how to use them.
unit_dep = declare_dependency(include_directories: test_include, dependencies: cmocka,
  link_with: static_library('unit-test', 'test.c', c_args: '-fno-lto', dependencies: cmocka))

# The harness in which a test plays the peer of real workers; script.h describes it.
script_deps = [node_dep, unit_dep]
script_args = '-Wno-missing-field-initializers'
script_dep = declare_dependency(dependencies: script_deps, compile_args: script_args,
  link_with: static_library('unit-script', 'script.c', 'script_memory.c', 'script_packets.c',
                            'script_program.c', 'script_tcp.c', c_args: script_args,
                            dependencies: script_deps))

# Each folder tests the folder of lib/, or the program in app/, that has the same name.
subdir('base')
subdir('bench')
subdir('cache')
subdir('config')
subdir('frame')
if is_variable('gateway_source')
  subdir('gateway')
endif
subdir('http')
subdir('httpd')
subdir('jobs')
subdir('kernel')
subdir('mail')
subdir('mem')
subdir('net')
subdir('observe')
subdir('port')
subdir('replay')
subdir('resolve')
subdir('steer')
subdir('stream')
subdir('task')
subdir('tcp')
subdir('testkit')
subdir('tls')
subdir('udp')
subdir('websocket')
subdir('wire')
subdir('worker')
