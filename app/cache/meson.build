# The unit tests and the fuzzer build these files too. They do no I/O, and do not call the library.
cache_core = declare_dependency(include_directories: '.',
  sources: files('arena.c', 'base64.c', 'change.c', 'expiry.c', 'fetch.c', 'item.c', 'meta.c',
    'meta_flags.c', 'parser.c', 'pin.c', 'round_log.c', 'store.c'),
  dependencies: [dependency('libsodium'),
    dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true)])

executable('gyre-cache',
  'batch.c', 'broadcast.c', 'main.c', 'round.c', 'session.c', 'shard.c', 'stats.c', 'transfer.c',
  dependencies: [gyre_dep, cache_core], install: true, install_rpath: libdir)
