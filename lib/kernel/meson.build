lib_sources += files('addresses.c', 'kernel.c', 'tap.c', 'thread.c', 'xdp.c')

# The XDP filter is built into the library, so there is no file to find at run time.
filter_object = []
if bpf_clang.found()
  filter_object = custom_target('filter.bpf.o', input: 'filter.bpf.c', output: 'filter.bpf.o',
    depend_files: files('judge.h', '../net/claims.h'),
    command: [bpf_clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel', '-O2', '-g',
              '-ffreestanding', '-Wall', '-fdebug-compilation-dir=.',
              '-I' + meson.project_source_root() / 'lib',
              '-fdebug-prefix-map=' + meson.project_source_root() + '=.',
              '-c', '@INPUT@', '-o', '@OUTPUT@'])
endif
lib_sources += custom_target('filter_object.c', output: 'filter_object.c', capture: true,
  command: [find_program('../../scripts/embed'), 'xdp_filter_object', filter_object])
