foreach driver : ['af_xdp', 'e1000', 'ena', 'gve', 'i40e', 'ice', 'ixgbe', 'memif', 'mlx5', 'pcap',
                  'tap', 'virtio', 'vmxnet3']
  install_data(driver + '.conf', install_dir: get_option('datadir') / 'gyre')
endforeach

# systemd reads these from lib/, whatever libdir is.
install_data('gyre@.service', install_dir: 'lib/systemd/system')
install_data('gyre.sysusers', install_dir: 'lib/sysusers.d', rename: 'gyre.conf')
