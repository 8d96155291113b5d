test('websocket_parsers', executable('test_websocket_parsers', 'feed.c', 'test_frames.c',
  'test_handshake.c', dependencies: [internals_dep, unit_dep]), suite: 'unit')

# These run the server on the real stack.
test('websocket_sockets', executable('test_websocket_sockets', 'client.c', 'test_broadcast.c',
  'test_closing.c', 'test_sockets.c', dependencies: script_dep), suite: 'unit', timeout: 300)

# The test kit plays the client here, since it speaks TLS.
test('websocket_tls', executable('test_websocket_tls', 'test_tls.c',
  dependencies: [gyre_test_dep, unit_dep]), suite: 'unit')
