# Programs use the public headers alone, and link with install_rpath: libdir.
subdir('echo')
subdir('log_file')
subdir('httpd')
subdir('proxy')
subdir('cache')
subdir('bench')
subdir('ctl')

# The tutorial's servers need SQLite, which nothing that is installed does.
if get_option('tests')
  subdir('game')
  subdir('gateway')
endif
