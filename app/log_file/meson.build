log_file_dep = declare_dependency(include_directories: '.', dependencies: dependency('threads'),
  link_with: static_library('log_file', 'log_file.c', dependencies: gyre_dep))
