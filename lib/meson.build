dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
libdw = dependency('libdw', required: get_option('libdw'))
libmicrohttpd = dependency('libmicrohttpd', required: get_option('libmicrohttpd'))
bpf_clang = find_program('clang', native: true, required: get_option('xdp_filter'))
# intel-ipsec-mb exists only for x86. Elsewhere OpenSSL seals and opens TLS records.
ipsec_mb = dependency('', required: false)
if host_machine.cpu_family() == 'x86_64'
  ipsec_mb = cc.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h')
endif
summary({'libdw': libdw.found(), 'libmicrohttpd': libmicrohttpd.found(),
         'xdp_filter': bpf_clang.found()},
  section: 'Features', bool_yn: true)

# meson links with --as-needed, so libgyre loads only those of DPDK's libraries that it calls.
lib_deps = [dpdk, dependency('inih'), dependency('libsodium'), dependency('jansson'), libdw,
            libmicrohttpd, dependency('libmd'), dependency('libssl', version: '>= 3.0'),
            dependency('libcrypto'), ipsec_mb, dependency('threads'), cc.find_library('m')]
public_include = include_directories('include')
lib_include = [public_include, include_directories('.')]

# Packet headers are read through structs laid over bytes, as everywhere in DPDK.
lib_args = ['-fno-strict-aliasing', '-fno-semantic-interposition', '-ftls-model=initial-exec',
            '-DGYRE_VERSION="@0@"'.format(meson.project_version())]

# Most of the time that a file takes to compile goes on the intrinsics that DPDK's headers pull in.
# These flags skip those beyond SSE 4.2, where the compiler and the installed DPDK allow it.
few_intrinsics = ['-D_X86INTRIN_H_INCLUDED', '-D_IMMINTRIN_H_INCLUDED', '-D__X86INTRIN_H',
                  '-includenmmintrin.h', '-includex86gprintrin.h']
if cc.compiles('#include <rte_ethdev.h>', name: 'DPDK with few intrinsics', dependencies: dpdk,
               args: [few_intrinsics, '-D_GNU_SOURCE', '-Wsystem-headers',
                      '-Werror=implicit-function-declaration'])
  lib_args += few_intrinsics
endif
if get_option('tests') and get_option('b_sanitize') != 'none'
  lib_args += '-I' + meson.project_source_root() / 'tests/light_dpdk'
endif

lib_sources = []
foreach layer : ['base', 'machine', 'mem', 'wire', 'tcp', 'net', 'port', 'steer', 'kernel', 'jobs',
                 'mail', 'tls', 'stream', 'udp', 'task', 'config', 'observe', 'worker', 'resolve',
                 'replay', 'control', 'frame', 'http', 'websocket']
  subdir(layer)
endforeach

# This archive keeps every symbol visible, for the unit tests and the two libraries below.
internals = static_library('gyre-internals', lib_sources, c_args: lib_args, pic: true,
  include_directories: lib_include, dependencies: lib_deps, link_whole: fiber_switch)

# These files stand in for missing features. This target gives clang-tidy a command for them.
static_library('gyre-fallbacks', 'control/metrics/server_none.c', 'observe/stack/symbols_libc.c',
  c_args: lib_args, include_directories: lib_include, dependencies: dpdk, build_by_default: false)

# Link-time optimisation runs once, and both libraries are made from its result.
prelinked = custom_target('prelinked', input: internals, output: 'prelinked.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-fPIC', '-o', '@OUTPUT@',
            get_option('b_lto') ? ['-flto=auto'] : [],
            cc.get_id() == 'gcc' ? ['-flinker-output=nolto-rel'] : [],
            '-Wl,--whole-archive', '@INPUT@'])

libgyre = shared_library('gyre', prelinked, dependencies: lib_deps,
  version: meson.project_version(), install: true, link_depends: 'gyre.map',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'gyre.map')
gyre_dep = declare_dependency(link_with: libgyre, include_directories: public_include)

# An archive has no version script, so objcopy hides every symbol but gyre_*.
localised = custom_target('localised', input: prelinked, output: 'gyre.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=gyre_*',
            '--keep-global-symbol=*.c.*', '@INPUT@', '@OUTPUT@'])
static_library('gyre', localised, install: true)

install_subdir('include/gyre', install_dir: get_option('includedir'))

libdir = get_option('prefix') / get_option('libdir')

# The headers need nothing of DPDK's, so its compiler flags stay out of gyre.pc. The one flag
# keeps a large frame from jumping over the guard of a task's stack.
import('pkgconfig').generate(name: 'gyre', description: 'Network services on DPDK',
  extra_cflags: '-fstack-clash-protection',
  libraries: ['-L' + libdir, '-Wl,-rpath,' + libdir, '-lgyre'],
  libraries_private: ['-lrte_ethdev', '-lrte_hash',
                      '-lrte_net', '-lrte_mbuf', '-lrte_mempool',
                      '-lrte_ring', '-lrte_pci', '-lrte_timer',
                      '-lrte_eal', '-linih', '-lsodium', '-lmd',
                      '-lrte_telemetry', '-ljansson', '-lssl', '-lcrypto', '-lm', '-pthread',
                      ipsec_mb.found() ? ['-lIPSec_MB'] : [],
                      libdw.found() ? ['-ldw'] : [],
                      libmicrohttpd.found() ? ['-lmicrohttpd'] : [],
                      dpdk.version().version_compare('>= 23.11') ? ['-lrte_log'] : []])

subdir('testkit')
