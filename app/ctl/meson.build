# The program needs no DPDK library, and so can tell why one is missing.
pmd_dir = cc.get_define('RTE_EAL_PMD_PATH', prefix: '#include <rte_config.h>', dependencies: dpdk)

executable('gyre-ctl', 'main.c', 'command.c', 'bind.c', 'devices.c', 'unbind.c',
  'doctor/access.c', 'doctor/cpus.c', 'doctor/doctor.c', 'doctor/finding.c', 'doctor/iommu.c',
  'doctor/library.c', 'doctor/memory.c', 'doctor/quota.c',
  'nic/binding.c', 'nic/nic.c', 'nic/usage.c',
  'live/capture.c', 'live/conns.c', 'live/instance.c', 'live/log_level.c', 'live/neighbours.c',
  'live/drain.c', 'live/reload.c',
  'live/rows.c', 'live/series.c', 'live/session.c', 'live/stats.c', 'live/text.c', 'live/top.c',
  'live/top_screen.c', 'live/top_view.c', 'live/trace.c', 'live/trace_events.c',
  machine_sources, include_directories: lib_include,
  c_args: ['-DDPDK_PMD_DIR=' + pmd_dir, '-DGYRE_VERSION="@0@"'.format(meson.project_version())],
  dependencies: [dependency('jansson'), dependency('libmnl'), dependency('libpcap'),
                 cc.find_library('m')],
  install: true)
